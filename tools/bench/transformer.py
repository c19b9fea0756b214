"""Writes a vision transformer of DINOv2-small's shape with seeded weights, laid out as the fixtures' models are.

    python tools/bench/transformer.py FOLDER

The file is PyTorch's own export at opset 17, and the reference output is ONNX Runtime's.
"""

import sys
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch
from torch import nn

SIDE, PATCH, WIDTH, BLOCKS, HEADS = 224, 14, 384, 12, 6


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.mlp_norm = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.query, self.key, self.value, self.projection = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        self.attention_scale, self.mlp_scale = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))

    def attend(self, x):
        parts = (self.query, self.key, self.value)
        heads = [part(x).view(1, -1, HEADS, WIDTH // HEADS).transpose(1, 2) for part in parts]
        return self.projection(nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(1, -1, WIDTH))

    def forward(self, x):
        x = x + self.attend(self.attention_norm(x)) * self.attention_scale
        return x + self.mlp(self.mlp_norm(x)) * self.mlp_scale


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, stride=PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, 1 + (SIDE // PATCH) ** 2, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, image):
        tokens = torch.cat([self.class_token, self.patches(image).flatten(2).transpose(1, 2)], dim=1)
        return self.norm(self.blocks(tokens + self.positions))


def main(folder):
    torch.manual_seed(1)
    model = Transformer().eval()
    # The exporter would merge parameters that are equal, and attention would be nearly uniform.
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    image = torch.randn(1, 3, SIDE, SIDE)

    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    path = str(folder / "model.onnx")
    warnings.simplefilter("ignore", DeprecationWarning)
    names = {"input_names": ["image"], "output_names": ["tokens"]}
    torch.onnx.export(model, (image,), path, **names, opset_version=17, dynamo=False)
    (tokens,) = onnxruntime.InferenceSession(path).run(None, {"image": image.numpy()})
    onnx.save_tensor(onnx.numpy_helper.from_array(image.numpy()), data / "input_0.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(tokens), data / "output_0.pb")


main(Path(sys.argv[1]))
