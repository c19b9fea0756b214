"""Exports ResNet-18, DINOv2, DETR and a Swin block with both of PyTorch's exporters, and stores ONNX Runtime's outputs
and how PyTorch fine-tunes the first two, in float64.

    python tools/reference/architectures.py                  made small, into tests/formats/architectures
    python tools/reference/architectures.py MODELS FOLDER    at full size, from the Hugging Face folders in MODELS

CONVLET_ARCHITECTURES=FOLDER has tests/formats/architectures.slow.test.js check the second kind.
Needs torch, torchvision, transformers, timm, onnx, onnxscript, onnxruntime and node.
"""

import copy
import json
import sys
from pathlib import Path

import onnxruntime
import torch
import torchvision
import transformers
from exported_files import export, fine_tune
from safetensors.torch import load_file
from torch import nn
from torchvision.models.swin_transformer import SwinTransformerBlock
from training import node, tensor


class Picking(nn.Module):
    """Gives some fields of what a transformers model gives."""

    def __init__(self, model, *fields):
        super().__init__()
        self.model, self.fields = model, fields

    def forward(self, x):
        result = self.model(x)
        return tuple(result[field] for field in self.fields) if len(self.fields) > 1 else result[self.fields[0]]


def varied(model):
    """Exporters merge tensors of equal values, which a model that has never been trained is full of."""
    for name, value in model.state_dict().items():
        if value.is_floating_point():
            value += 0.1 * torch.rand_like(value) if "running_var" in name else 0.1 * torch.randn_like(value)
    return model


def small_resnet(**settings):
    return transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 4, 4, 8], layer_type="basic", **settings)


def small_models():
    yield "resnet18", 32, Picking(
        varied(transformers.ResNetForImageClassification(small_resnet(depths=[2] * 4, num_labels=3))), "logits"
    )
    # The table of positions is too large for an exporter to fold its resizing, as the real one is.
    dino = transformers.Dinov2Config(
        hidden_size=12, num_hidden_layers=2, num_attention_heads=2, mlp_ratio=2, patch_size=4, image_size=108, num_labels=3
    )
    yield "dinov2", 16, Picking(varied(transformers.Dinov2ForImageClassification(dino)), "logits")
    widths = dict(d_model=8, encoder_ffn_dim=8, decoder_ffn_dim=8, encoder_attention_heads=2, decoder_attention_heads=2)
    backbone = small_resnet(depths=[1] * 4, out_features=["stage4"])
    detr = transformers.DetrConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=1, num_queries=5, num_labels=3, **widths
    )
    yield "detr", 64, Picking(varied(transformers.DetrForObjectDetection(detr)), "logits", "pred_boxes")
    yield "swin", 14, swin_block(8)


def swin_block(width):
    to_channels_last = torchvision.ops.Permute([0, 2, 3, 1])
    return varied(nn.Sequential(nn.Conv2d(3, width, 1), to_channels_last, SwinTransformerBlock(width, 2, [7, 7], [3, 3])))


def real_models(folder):
    resnet = torchvision.models.resnet18()
    resnet.load_state_dict(load_file(folder / "resnet18.a1_in1k/model.safetensors"))
    yield "resnet18", 64, resnet
    dino = transformers.Dinov2ForImageClassification.from_pretrained(folder / "dinov2-small", num_labels=3)
    nn.init.normal_(dino.classifier.bias, std=0.1)  # the newer exporter would drop a bias of zeros
    yield "dinov2", 56, Picking(dino, "logits")
    detr = transformers.DetrForObjectDetection.from_pretrained(folder / "detr-resnet-50")
    yield "detr", 128, Picking(detr, "logits", "pred_boxes")
    yield "swin", 28, swin_block(96)


def with_folded_norms(model):
    """Both exporters fold each batch norm into its convolution, and training follows the file."""
    model = copy.deepcopy(model)
    for parent in model.modules():
        children = list(parent.named_children())
        for (first, conv), (second, norm) in zip(children, children[1:]):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, nn.Identity())
    return model.requires_grad_()


def main():
    torch.manual_seed(0)
    is_real = len(sys.argv) > 1
    folder = Path(sys.argv[2] if is_real else "tests/formats/architectures")
    folder.mkdir(exist_ok=True)
    optimizer = {"type": "sgd", "learningRate": 1e-5 if is_real else 0.02, "momentum": 0.9}
    fit = {"epochs": 2, "batchSize": 2, "optimizer": optimizer}
    results = {}
    for name, side, model in real_models(Path(sys.argv[1])) if is_real else small_models():
        data = {"input": [3, side, side], "count": 4, "targets": {"shape": [], "classes": 3}}
        sample = tensor(node(f"replay.seededData({json.dumps(data)})")["inputs"])[:1].float()
        result = results[name] = {"data": data, "outputs": {}}
        for exporter in ("torchscript", "dynamo"):
            path = folder / f"{name}-{exporter}.onnx"
            export(model.eval(), sample, path, dynamo=exporter == "dynamo")
            outputs = onnxruntime.InferenceSession(path).run(None, {"x": sample.numpy()})
            result["outputs"][exporter] = [[float(f"{value:.7g}") for value in output.flat] for output in outputs]
        if name in ("resnet18", "dinov2"):
            result["training"] = fine_tune(with_folded_norms(model).double(), data, fit)
    (folder / "expected.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
