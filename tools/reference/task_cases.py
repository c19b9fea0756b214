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


def letterbox(image, side, is_centred):
    """The image on a grey canvas, and the way from corners there back to the photo."""
    fitted = np.round(np.array(image.size) * side / max(image.size)).astype(int)
    origin = (side - fitted) // 2 * is_centred
    canvas = Image.new("RGB", (side, side), (114, 114, 114))
    canvas.paste(image.resize(fitted.tolist(), Image.BILINEAR), origin.tolist())
    return np.asarray(canvas), lambda corners: np.clip((corners.reshape(2, 2) - origin) / fitted, 0, 1) * image.size


def best_boxes(boxes, class_scores, threshold, max_overlap, in_photo):
    """[class, score, corners in the photo], from centres and sizes."""
    scores = class_scores.max(axis=1).astype(np.float64)
    kept = []
    for at in sorted(np.flatnonzero(scores >= threshold), key=lambda at: -scores[at]):
        centre, size, index = boxes[at, :2], boxes[at, 2:4], int(class_scores[at].argmax())
        corners = np.concatenate([centre - size / 2, centre + size / 2]).astype(np.float64)
        if all(other != index or overlap(box, corners) <= max_overlap for other, _, box in kept):
            kept.append((index, scores[at], corners))
    return [[index, round(score, 3), in_photo(box).flatten().round(1).tolist()] for index, score, box in kept]


def yolov5_boxes(image):
    canvas, in_photo = letterbox(image, 640, True)
    rows = run("yolov5n", canvas / 255)[0]
    return best_boxes(rows, rows[:, 4:5] * rows[:, 5:], 0.25, 0.45, in_photo)


def yolov8_boxes(image):
    canvas, in_photo = letterbox(image, 640, True)
    rows = run("yolov8n_int8", canvas / 255)[0].T
    return best_boxes(rows, rows[:, 4:], 0.25, 0.7, in_photo)


def yolox_boxes(image):
    canvas, in_photo = letterbox(image, 416, False)
    rows = run("yolox_nano", canvas[:, :, ::-1])[0]
    cells = np.array([(x, y, stride) for stride in (8, 16, 32) for y, x in np.ndindex(416 // stride, 416 // stride)])
    boxes = np.hstack([rows[:, :2] + cells[:, :2], np.exp(rows[:, 2:4])]) * cells[:, 2:]
    return best_boxes(boxes, rows[:, 4:5] * rows[:, 5:], 0.3, 0.45, in_photo)


def deim_boxes(image):
    """The model is told the photo's own size, as its authors do it."""
    session = onnxruntime.InferenceSession(FIXTURES / "models/deimv2_atto/model.onnx")
    pixels = np.asarray(image.resize((320, 320), Image.BILINEAR), np.float32).transpose(2, 0, 1)[None] / 255
    labels, boxes, scores = session.run(None, {"images": pixels, "orig_target_sizes": np.array([image.size])})
    corners = np.clip(boxes[0].astype(np.float64), 0, image.size * 2).round(1).tolist()
    return [[int(i), round(float(score), 3), box] for i, score, box in zip(labels[0], scores[0], corners) if score >= 0.4]


coffee = photo("coffee.png")
cases = {
    "maskStep": MASK_STEP,
    "dimMasks": {name: dim_mask(name) for name in ["chelsea.png", "rocket.jpg"]},
    "yolov5": yolov5_boxes(coffee),
    "yolov8": yolov8_boxes(coffee),
    "yolox": yolox_boxes(coffee),
    "deim": deim_boxes(coffee),
    "yolo11Scores": np.unique(run("yolo11n_static_int8", letterbox(coffee, 640, True)[0] / 255)[0, 4:]).tolist(),
}
Path("tests/tasks/task-cases.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
