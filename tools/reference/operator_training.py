"""Exports small models whose gradients pass through rare operators to tests/train/operators, and stores how PyTorch
trains them, in float64.

    python tools/reference/operator_training.py      (needs torch, onnx, onnxscript and node)
"""

import json

import onnx
import torch
import torch.nn.functional as F
from exported_files import export, fine_tune
from exports import DATA, FIT, Net
from torch import nn
from training import TESTS

FOLDER = TESTS / "operators"


def tokens(x):
    return x.flatten(2).transpose(1, 2)


def warping(m, x):
    theta = m.locate(x.mean((2, 3))).view(-1, 2, 3) + torch.eye(2, 3)
    grid = F.affine_grid(theta, x.shape, align_corners=False)
    modes = [("bilinear", "zeros"), ("bilinear", "border"), ("bicubic", "reflection")]
    return sum(F.grid_sample(x, grid, mode, padding, align_corners=False) for mode, padding in modes).flatten(1)


def indexing(m, x):
    x = x.flatten(2)
    values, places = x.topk(5)
    spread = x.scatter_add(2, places // 3, x.gather(2, (places + 1) % 16) * values)
    return spread.scatter(2, places, values.tanh()).cumsum(2).tril(6).flatten(1) / 8


def trigonometry(m, x):
    small = x.tanh() * 0.9
    inverse = small.asin() + small.acos() * 0.5 + (3 * x).atan() + x.asinh() + (x * x + 1.5).acosh() + small.atanh()
    return (inverse + (5 * x).sin() + (5 * x).cos() + small.tan() + x.sinh() - x.cosh()).mean((2, 3)) / 4


def recurrence(m, x):
    x = x.flatten(3).mean(3).transpose(0, 1)
    for layer in (m.lstm, m.gru, m.rnn):
        x = layer(x)[0]
    return x[-1]


def attention(m, x):
    q, k, v = (part.unflatten(2, (2, 2)).transpose(1, 2) for part in m.qkv(m.norm(tokens(x))).split(4, 2))
    mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    return torch.einsum("nhtd,nhte->nde", mixed, v).flatten(1) / 8


def volumes(m, x):
    x = F.max_pool3d(m.down(x[:, None]).tanh(), 2, 1)
    return m.up(x).mean((1, 3, 4))


class Written(torch.autograd.Function):
    """Stands for one ONNX node, for which PyTorch itself has no operator. `result` gives it its shape."""

    @staticmethod
    def forward(_context, _operator, _attributes, result, *_inputs):
        return result.clone()

    @staticmethod
    def symbolic(graph, operator, attributes, _result, *inputs):
        return graph.op(operator, *inputs, **json.loads(attributes))


def exported_as(operator, result, *inputs, **attributes):
    return Written.apply(operator, json.dumps(attributes), result, *inputs) if torch.onnx.is_in_onnx_export() else result


def sample_at(x, rows, columns):
    """Bilinear, with zeros around the image of 4 by 4."""
    grid = torch.stack(torch.broadcast_tensors(columns, rows), -1) / 1.5 - 1
    return F.grid_sample(x, grid[None], align_corners=True)


def deforming(m, x):
    shifts, steps = m.shift(x), torch.arange(3, dtype=x.dtype)
    y = m.bias.view(4, 1, 1)
    for tap in range(4):
        taken = sample_at(x, steps[:, None] + tap // 2 + shifts[0, 2 * tap], steps + tap % 2 + shifts[0, 2 * tap + 1])
        y = y + F.conv2d(taken, m.weight[:, :, tap // 2, tap % 2, None, None])
    return exported_as("DeformConv", y, x, m.weight, shifts, m.bias).flatten(1)


def regions(m, x):
    """A box that is learnt too, and stays inside the image."""
    box = m.locate(x.mean((2, 3))).sigmoid() + torch.tensor([0.5, 0.5, 2.5, 2.5])
    left, top, right, bottom = box[0] - 0.5
    shares = (torch.arange(4, dtype=x.dtype) + 0.5) / 4
    y = F.avg_pool2d(sample_at(x, (top + (bottom - top) * shares)[:, None], left + (right - left) * shares), 2)
    bins = dict(output_height_i=2, output_width_i=2, sampling_ratio_i=2)
    return exported_as("RoiAlign", y, x, box, torch.tensor([0]), **bins).flatten(1)


def folding(m, x):
    x = F.fold(F.unfold(x, 2).tanh(), (4, 4), 2)
    return F.lp_pool2d(x, 2, 2).flatten(1) / 2


class Repeating(nn.Module):
    """As a script, this is exported with a Loop and an If, which read their weights from outside."""

    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(2, 4, 3, padding=1), nn.Linear(4, 3)
        self.step, self.other = nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 1)

    def forward(self, x):
        x = self.conv(x)
        for i in range(x.size(1)):
            x = self.step(x).tanh() if i != 2 else self.other(x) + x
        return self.head(x.mean((2, 3)))


class OneByOne(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return torch.cat([self.model(sample[None]) for sample in x])


def models():
    """Each is for a batch of 1, with the exporter's options."""
    old, new = {"dynamo": False}, {"dynamo": True, "opset_version": 23}
    yield "warping", old, Net(warping, 64, locate=nn.Linear(4, 6))
    yield "indexing", new, Net(indexing, 64)
    yield "trigonometry", new, Net(trigonometry)
    layers = dict(lstm=nn.LSTM(4, 3, bidirectional=True), gru=nn.GRU(6, 5), rnn=nn.RNN(5, 4))
    yield "recurrence", old, Net(recurrence, **layers)
    yield "attention", new, Net(attention, norm=nn.RMSNorm(4, 1e-5), qkv=nn.Linear(4, 12))
    up = nn.ConvTranspose3d(2, 2, 2, stride=2)
    yield "volumes", old, Net(volumes, down=nn.Conv3d(1, 2, (3, 2, 2), padding=(0, 1, 0)), up=up, width=2)
    yield "regions", old, Net(regions, 16, locate=nn.Linear(4, 4))
    filters = dict(weight=torch.randn(4, 4, 2, 2) / 4, bias=torch.randn(4) / 4)
    yield "deforming", old, Net(deforming, 36, shift=nn.Conv2d(4, 8, 2), **filters)
    yield "folding", old, Net(folding, 16)
    yield "control-flow", old, torch.jit.script(Repeating())
    functions = old | {"export_modules_as_functions": {nn.Conv2d, nn.Linear}, "opset_version": 17}
    yield "functions", functions, Net(lambda m, x: m.second(x.tanh()).mean((2, 3)), second=nn.Conv2d(4, 4, 3))


def main():
    torch.manual_seed(0)
    FOLDER.mkdir(exist_ok=True)
    results = {}
    for name, options, model in models():
        path = FOLDER / f"{name}.onnx"
        export(model.eval(), torch.rand(1, *DATA["input"]), path, **options)
        print(name, sorted({item.op_type for item in onnx.load(path).graph.node}))
        results[name] = fine_tune(OneByOne(model.double()), DATA, FIT)
    (FOLDER / "pytorch.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
