"""Writes tests/tasks/task-cases.json: what ONNX Runtime gives under each model's own recipe.

Needs onnxruntime, PyTorch and Pillow. Run it from the repository's root, with the fixtures' folder as its argument.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from PIL import Image

FIXTURES = Path(sys.argv[1])
MASK_STEP = 24  # a mask is kept at every so many pixels


def photo(name):
    return Image.open(FIXTURES / "photos" / name).convert("RGB")


def run(model, image):
    """The first output, for a channels-last image."""
    session = onnxruntime.InferenceSession(FIXTURES / "models" / model / "model.onnx")
    return session.run(None, {session.get_inputs()[0].name: image.transpose(2, 0, 1)[None].astype(np.float32)})[0]


def dim_mask(name):
    """U²-Net's recipe, on the photo at 40% of its brightness."""
    image = Image.fromarray(np.floor(np.asarray(photo(name)) * 0.4).astype(np.uint8))
    small = np.asarray(image.resize((320, 320), Image.BILINEAR), np.float64)
    mask = run("u2netp", (small / small.max() - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    mask = torch.from_numpy((mask - mask.min()) / (mask.max() - mask.min()))
    alpha = torch.nn.functional.interpolate(mask, (image.height, image.width), mode="bilinear")[0, 0] * 255
    return alpha[::MASK_STEP, ::MASK_STEP].round().int().flatten().tolist()


def overlap(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def yolov5_boxes(name):
    """[class, score, corners in the photo], from the photo in the middle of a grey canvas."""
    image = photo(name)
    fitted = np.round(np.array(image.size) * 640 / max(image.size)).astype(int)
    origin = (640 - fitted) // 2
    canvas = Image.new("RGB", (640, 640), (114, 114, 114))
    canvas.paste(image.resize(fitted.tolist(), Image.BILINEAR), origin.tolist())
    rows = run("yolov5n", np.asarray(canvas) / 255)[0].astype(np.float64)
    scores = rows[:, 4] * rows[:, 5:].max(axis=1)
    kept = []
    for at in sorted(np.flatnonzero(scores >= 0.25), key=lambda at: -scores[at]):
        centre, size, index = rows[at, :2], rows[at, 2:4], int(rows[at, 5:].argmax())
        corners = np.concatenate([centre - size / 2, centre + size / 2])
        if all(other != index or overlap(box, corners) <= 0.45 for other, _, box in kept):
            kept.append((index, scores[at], corners))
    in_photo = lambda corners: np.clip((corners.reshape(2, 2) - origin) / fitted, 0, 1) * image.size
    return [[index, round(score, 3), in_photo(box).flatten().round(1).tolist()] for index, score, box in kept]


cases = {
    "maskStep": MASK_STEP,
    "dimMasks": {name: dim_mask(name) for name in ["chelsea.png", "rocket.jpg"]},
    "yolov5": yolov5_boxes("coffee.png"),
}
Path("tests/tasks/task-cases.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
