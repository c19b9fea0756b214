"""Writes tests/tasks/backbone-cases.json: what timm and transformers give for the images of tests/tasks/backbones.js.

Needs both. Run it from the repository's root. Its arguments are the folders of timm/mobilenetv3_large_100.ra_in1k and
facebook/dinov2-small, at the revisions that src/js/tasks/backbones/table.ts names.
"""

import json
import sys
from pathlib import Path

import timm
import torch
import transformers

MOBILENET, DINO = map(Path, sys.argv[1:])
KEPT = 300  # about so many values of each output


def images(count, height, width, mean, std):
    image, y, x, channel = torch.meshgrid(*map(torch.arange, (count, height, width, 3)), indexing="ij")
    pixels = (x * (2 + image) + y * (1 + channel) + (x * y >> 5) + 90 * ((x >> 4) + (y >> 3) & 1)) % 256
    return ((pixels / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(0, 3, 1, 2)


@torch.no_grad()
def case(name, model, mean, std, count, size):
    output = model(images(count, *size, mean, std))
    step = output.numel() // KEPT | 1
    values = [float(f"{value:.6g}") for value in output.flatten()[::step]]
    return {"name": name, "size": size, "shape": list(output.shape), "step": step, "values": values}


mobilenet = timm.create_model("mobilenetv3_large_100", checkpoint_path=str(MOBILENET / "model.safetensors")).eval()
mobilenet.reset_classifier(0)
recipe = json.loads((MOBILENET / "config.json").read_text())["pretrained_cfg"]
of_mobilenet = ("mobilenet-v3", mobilenet, recipe["mean"], recipe["std"])

dino = transformers.Dinov2Model.from_pretrained(DINO).eval()
recipe = json.loads((DINO / "preprocessor_config.json").read_text())
of_dino = ("dinov2-small", lambda x: dino(x).last_hidden_state, recipe["image_mean"], recipe["image_std"])

cases = [
    case(*of_mobilenet, 1, [224, 224]),
    case(*of_mobilenet, 2, [96, 160]),
    case(*of_dino, 1, [224, 224]),
    # One side has fewer patches than the stored 37, and the other more.
    case(*of_dino, 2, [28, 560]),
]
versions = {"timm": timm.__version__, "transformers": transformers.__version__}
Path("tests/tasks/backbone-cases.json").write_text(json.dumps({"versions": versions, "cases": cases}) + "\n")
