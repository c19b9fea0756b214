"""Compares light backbones by a linear probe on frozen features, and prints the table of docs/backbones.md.

Needs timm. Its arguments are a data set with train/CLASS and val/CLASS folders, and then folders that each hold a timm
model's config.json and model.safetensors.
"""

import json
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps

DATA, *MODELS = map(Path, sys.argv[1:])
PENALTIES = [0.001, 0.01, 0.1, 1]


def read_part(part):
    """The middle square of each photo at 224x224, and its class."""
    folders = sorted((DATA / part).iterdir())
    files = [(file, index) for index, folder in enumerate(folders) for file in sorted(folder.iterdir())]
    pixels = [np.asarray(ImageOps.fit(Image.open(file).convert("RGB"), (224, 224), Image.BILINEAR)) for file, _ in files]
    return torch.from_numpy(np.stack(pixels)), torch.tensor([index for _, index in files])


@torch.no_grad()
def features_of(model, config, pixels):
    """The pooled features before conv_head, and those after it."""
    mean, std = (torch.tensor(config["pretrained_cfg"][key]) for key in ("mean", "std"))
    maps = [model.forward_features(((batch / 255 - mean) / std).permute(0, 3, 1, 2)) for batch in pixels.split(8)]
    maps = torch.cat(maps)
    return maps.mean((2, 3)), model.forward_head(maps, pre_logits=True)


def accuracy(train, targets, val, answers, penalty):
    """Of a logistic regression on features that are centred, and scaled as a whole."""
    mean, spread = train.mean(0), (train - train.mean(0)).std()
    train, val = (train - mean) / spread, (val - mean) / spread
    dense = torch.nn.Linear(train.shape[1], int(targets.max()) + 1)
    optimizer = torch.optim.LBFGS(dense.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = torch.nn.functional.cross_entropy(dense(train), targets) + penalty / 2 * dense.weight.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return (dense(val).argmax(1) == answers).float().mean().item()


torch.manual_seed(0)
torch.set_num_threads(1)
(train_pixels, targets), (val_pixels, answers) = read_part("train"), read_part("val")
print(f"{len(targets)} photos to train on, {len(answers)} to validate on. L2 penalties: {PENALTIES}")
for folder in MODELS:
    config = json.loads((folder / "config.json").read_text())
    model = timm.create_model(config["architecture"], checkpoint_path=str(folder / "model.safetensors")).eval()
    for train, val in zip(features_of(model, config, train_pixels), features_of(model, config, val_pixels)):
        scores = " | ".join(f"{100 * accuracy(train, targets, val, answers, penalty):.1f}" for penalty in PENALTIES)
        print(f"| {config['architecture']} | {train.shape[1]} | {scores} |")
