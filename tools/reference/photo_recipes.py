"""The classifier's recipe, and a plain segmenter, in PyTorch: the peers of `npm run bench:photos`.

    python tools/reference/photo_recipes.py JOB FIXTURES MODEL_FOLDER

JOB is flowers, flowers-dinov2 or weeds, and MODEL_FOLDER holds that backbone as downloaded from Hugging Face. It needs
torch, timm, transformers and Pillow.
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn

job, fixtures, model_folder = sys.argv[1], Path(sys.argv[2]) / "data", sys.argv[3]
MEAN, STD = torch.tensor([0.485, 0.456, 0.406])[:, None, None], torch.tensor([0.229, 0.224, 0.225])[:, None, None]


def tensor_of(image, gain=1, offset=0):
    pixels = (torch.from_numpy(np.array(image)).permute(2, 0, 1) * gain + offset).clamp(0, 255)
    return (pixels / 255 - MEAN) / STD


def mobilenet():
    import timm
    from safetensors.torch import load_file

    model = timm.create_model("mobilenetv3_large_100")
    model.load_state_dict(load_file(f"{model_folder}/model.safetensors"))
    return model.eval().requires_grad_(False).to(memory_format=torch.channels_last)


def embedder():
    if job == "flowers":
        model = mobilenet()
        return lambda batch: model.forward_head(model.forward_features(batch), pre_logits=True)
    from transformers import Dinov2Model

    model = Dinov2Model.from_pretrained(model_folder).eval()

    def embed(batch):
        tokens = model(batch).last_hidden_state
        return torch.cat([tokens[:, 0], tokens.mean(1)], 1)

    return embed


def one_cycle(optimizer, rate, steps):
    return torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps + 1, pct_start=0.15, cycle_momentum=False)


def classify_flowers():
    embed = embedder()

    def view(path, is_varied):
        image = Image.open(path).convert("RGB").resize((224, 224), Image.BILINEAR)
        if not is_varied:
            return tensor_of(image)
        width, height = (224 / random.uniform(1, 1.3) for _ in range(2))
        left, top = random.uniform(0, 224 - width), random.uniform(0, 224 - height)
        crop = image.resize((224, 224), Image.BILINEAR, (left, top, left + width, top + height))
        return tensor_of(crop, random.uniform(0.8, 1.2), random.uniform(-16, 16))

    @torch.no_grad()
    def read(part, views):
        folders = sorted((fixtures / "flowers" / part).iterdir())
        paths, labels = zip(*[(path, at) for at, folder in enumerate(folders) for path in sorted(folder.iterdir())])
        batches = [paths[first : first + 20] for first in range(0, len(paths), 20)]
        features = [torch.cat([embed(torch.stack([view(p, v > 0) for p in b])) for b in batches]) for v in range(views)]
        return torch.stack(features), torch.tensor(labels)

    (features, labels), (unseen, answers) = read("train", 2 if job == "flowers" else 1), read("val", 1)
    accuracies = []
    for seed in range(10):
        torch.manual_seed(seed)
        by_class = [(labels == label).nonzero()[:, 0] for label in labels.unique()]
        by_class = [members[torch.randperm(len(members))] for members in by_class]
        held = torch.cat([members[: round(0.15 * len(members))] for members in by_class])
        kept = torch.cat([members[round(0.15 * len(members)) :] for members in by_class])
        centre = features[:, kept].mean((0, 1))
        spread = (features[:, kept] - centre).square().mean().sqrt()
        dense = nn.Linear(len(centre), len(by_class))
        for weights in dense.parameters():
            nn.init.zeros_(weights)
        epochs, rate = round(12_000 / len(kept)), 3 / len(centre)
        optimizer = torch.optim.SGD(dense.parameters(), rate, momentum=0.9)
        schedule = one_cycle(optimizer, rate, epochs * -(-len(kept) // 32))
        results = []
        for epoch in range(epochs):
            for batch in kept[torch.randperm(len(kept))].split(32):
                inputs = F.dropout((features[(epoch + batch) % len(features), batch] - centre) / spread, 0.3)
                optimizer.zero_grad()
                F.cross_entropy(dense(inputs), labels[batch]).backward()
                optimizer.step()
                schedule.step()
            loss = F.cross_entropy(dense((features[0, held] - centre) / spread), labels[held]).item()
            results.append((loss, (dense((unseen[0] - centre) / spread).argmax(1) == answers).float().mean().item()))
        least = min(loss for loss, _ in results)
        accuracies.append([accuracy for loss, accuracy in results if loss <= least + 0.1 / len(held) ** 0.5][-1])
    print(f"accuracy over ten seeds: mean {np.mean(accuracies):.4f}, {min(accuracies):.4f} to {max(accuracies):.4f}")


def segment_weeds():
    """A U-Net's decoder on the frozen backbone, with cross-entropy and Dice, on mirrored photos."""
    model = mobilenet()

    @torch.no_grad()
    def read(part, mirrors):
        samples = []
        for path in sorted((fixtures / "weeds" / part / "images").iterdir()):
            colours = np.array(Image.open(path.parent.parent / "masks" / f"{path.name[:3]}_annotation.png").convert("RGB"))
            mask = torch.from_numpy((colours[..., 1] > 127) * 1).masked_fill(torch.from_numpy(colours[..., 0] > 127), 2)
            image = tensor_of(Image.open(path).convert("RGB").resize((384, 288), Image.BILINEAR))[None]
            for axes in mirrors:
                maps = model.forward_intermediates(image.flip(axes), intermediates_only=True)
                samples.append((maps, mask.flip(axes)))
        return samples

    def block(inputs, outputs):
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())

    def decode(maps, size):
        x = decoder[0](maps[-1])
        for layer, skip in zip(decoder[1:-1], reversed(maps[:-1])):
            x = layer(torch.cat([F.interpolate(x, skip.shape[2:], mode="bilinear"), skip], 1))
        return F.interpolate(decoder[-1](x), size, mode="bilinear")

    torch.manual_seed(0)
    training, test = read("train", [[], [-1]]), read("test", [[]])
    widths, channels = [96, 64, 48, 32, 16], [m.shape[1] for m in reversed(training[0][0])]
    blocks = [block(own + below, width) for own, below, width in zip(channels, [0, *widths], widths)]
    decoder = nn.ModuleList([*blocks, nn.Conv2d(widths[-1], 3, 1)]).to(memory_format=torch.channels_last)
    steps = 400
    optimizer = torch.optim.AdamW(decoder.parameters())
    schedule = one_cycle(optimizer, 5e-3, steps)
    for _ in range(steps):
        maps, masks = zip(*random.sample(training, 4))
        masks = torch.stack(masks)
        logits = decode([torch.cat(level) for level in zip(*maps)], masks.shape[1:])
        shares, truth = logits.softmax(1), F.one_hot(masks, 3).permute(0, 3, 1, 2)
        dice = (2 * (shares * truth).sum((0, 2, 3)) + 1) / ((shares + truth).sum((0, 2, 3)) + 1)
        optimizer.zero_grad()
        (F.cross_entropy(logits, masks) + 1 - dice.mean()).backward()
        optimizer.step()
        schedule.step()

    decoder.eval()
    with torch.no_grad():
        pairs = [(3 * mask + decode(maps, mask.shape)[0].argmax(0)).flatten() for maps, mask in test]
    counts = torch.bincount(torch.cat(pairs), minlength=9).view(3, 3)
    iou = counts.diag() / (counts.sum(0) + counts.sum(1) - counts.diag())
    print(f"mean IoU {iou.mean():.4f}; soil, crop, weed: {iou.tolist()}")


random.seed(0)
segment_weeds() if job == "weeds" else classify_flowers()
