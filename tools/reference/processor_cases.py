"""Writes tests/tasks/processor-cases.json: what transformers and timm make of images and of a detector's outputs.

Needs transformers 5, timm and Pillow. Run it from the repository's root.
"""

import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import timm.data
import torch
from PIL import Image
from transformers import AutoImageProcessor

SAMPLES = 24
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
WIDE, TALL = (301, 200), (97, 163)


def of(name, **keys):
    return {"image_processor_type": f"{name}ImageProcessor", **keys}


# The model's type, its preprocessor_config.json, and the width and height of the image.
PROCESSORS = [
    ("vit", {"do_normalize": True, "do_resize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3, "size": 224}, WIDE),
    ("resnet", {"crop_pct": 0.875, "feature_extractor_type": "ConvNextFeatureExtractor", **IMAGENET, "resample": 3, "size": 224}, WIDE),
    ("dinov2", of("Bit", **IMAGENET, size={"shortest_edge": 64}, crop_size={"height": 56, "width": 42}), TALL),
    ("vit", of("ViT", size={"height": 30, "width": 50}, resample=1, do_rescale=False, do_normalize=False), WIDE),
    ("vit", of("ViT", do_resize=False, rescale_factor=0.01), TALL),
    ("efficientnet", of("EfficientNet", size=60, resample=0, rescale_offset=True, rescale_factor=1 / 127.5), WIDE),
    ("mobilevit", of("MobileViT", size=72, crop_size=64, resample=2, do_flip_channels=True), TALL),
    ("poolformer", of("PoolFormer", size={"height": 40, "width": 50}, crop_size=40), WIDE),
    ("detr", of("Detr", size=80, max_size=100, format="coco_detection"), WIDE),
    ("detr", of("Detr", size={"shortest_edge": 80, "longest_edge": 133}, do_pad=True, pad_size=None), TALL),
    ("detr", of("Detr", size={"max_height": 60, "max_width": 70}), WIDE),
    ("yolos", of("Yolos", size={"shortest_edge": 70, "longest_edge": 133}), WIDE),
    # Each processor with nothing but its defaults.
    *[
        (model, {}, TALL if at % 2 else WIDE)
        for at, model in enumerate(
            "vit siglip beit deit bit clip levit poolformer convnext mobilenet_v1 mobilenet_v2 mobilevit efficientnet "
            "segformer dpt detr conditional_detr deformable_detr yolos rt_detr dinov3_vit".split()
        )
    ],
]

TIMM = {"input_size": [3, 56, 56], "interpolation": "bicubic", "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]}
TIMM_CASES = [
    ({**TIMM, "crop_pct": 0.95, "crop_mode": "center"}, WIDE),
    ({**TIMM, "crop_pct": 0.875, "interpolation": "bilinear"}, TALL),
    ({**TIMM, "crop_pct": 0.94, "crop_mode": "squash"}, WIDE),
    ({**TIMM, "crop_pct": 1.15}, WIDE),
]


def pattern(width, height):
    """Neighbouring pixels differ widely, so that a shift or another filter shows. tests/tasks/hub-files.js has it too."""
    y, x, channel = np.indices((height, width, 3))
    return Image.fromarray(((7 * x * x + 13 * y + 3 * x * y + 91 * channel) % 256).astype(np.uint8))


def sampled(values, size):
    values = np.asarray(values, np.float64)
    step = values.size // SAMPLES + 1
    return {"image": size, "shape": values.shape[-2:], "step": step, "values": values.flatten()[::step].round(5).tolist()}


def processor_of(model, config):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps({"model_type": model}))
        Path(folder, "preprocessor_config.json").write_text(json.dumps(config))
        return AutoImageProcessor.from_pretrained(folder, backend="pil")


def processor_case(model, config, size):
    config = config or {"do_resize": True}
    values = processor_of(model, config)(pattern(*size), return_tensors="pt")["pixel_values"]
    return {"config": {"model_type": model}, "processor": config, **sampled(values, size)}


def timm_case(config, size):
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
    return {"config": {"pretrained_cfg": config}, **sampled(transform(pattern(*size)), size)}


def detection_case(model):
    """[class, score, corners] in an image of 300 by 200, best first."""
    random = torch.Generator().manual_seed(1)
    logits = (3 * torch.randn(1, 6, 4, generator=random)).double().round(decimals=2)
    boxes = (torch.rand(1, 6, 4, generator=random) * 0.3 + 0.3).double().round(decimals=2)
    outputs = SimpleNamespace(logits=logits, pred_boxes=boxes)
    [found] = processor_of(model, {"do_resize": True}).post_process_object_detection(outputs, 0.5, [(200, 300)])
    rows = zip(found["labels"].tolist(), found["scores"].numpy().round(5).tolist(), found["boxes"].numpy().round(3).tolist())
    given = {"logits": logits.flatten().tolist(), "boxes": boxes.flatten().tolist()}
    return {"model": model, **given, "found": sorted(rows, key=lambda row: -row[1])}


cases = {
    "images": [processor_case(*case) for case in PROCESSORS] + [timm_case(*case) for case in TIMM_CASES],
    "detections": [detection_case(model) for model in ["detr", "yolos", "rt_detr"]],
}
Path("tests/tasks/processor-cases.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
