"""Exports small PyTorch models to tests/train/exports, and stores how PyTorch trains them, in float64.

    python tools/reference/exports.py      (needs torch, onnx and node)
"""

import json

import torch
import torch.nn.functional as F
from torch import nn
from training import TESTS, node, tensor

FOLDER = TESTS / "exports"
# The last batch is smaller than the others.
DATA = {"input": [2, 4, 4], "count": 10, "targets": {"shape": [], "classes": 3}}
FIT = {"epochs": 2, "batchSize": 4, "optimizer": {"type": "sgd", "learningRate": 0.1, "momentum": 0.9}}


class Net(nn.Module):
    """A convolution to [n, 4, 4, 4], then `body`, then a dense layer on `width` features."""

    def __init__(self, body, width=4, before=None, after=None, buffers=None, **parts):
        super().__init__()
        self.conv, self.head = nn.Conv2d(2, 4, 3, padding=1), nn.Linear(width, 3)
        self.steps = (before, body, after)
        for name, part in parts.items():
            setattr(self, name, part if isinstance(part, nn.Module) else nn.Parameter(part))
        for name, value in (buffers or {}).items():
            self.register_buffer(name, value)

    def forward(self, x):
        before, body, after = self.steps
        y = self.head(body(self, self.conv(before(self, x) if before else x)))
        return after(self, y) if after else y


def tokens(x):
    return x.flatten(2).transpose(1, 2)


def pooled(x):
    return x.tanh().mean((2, 3))


def attend(m, t, bias=0):
    q, k, v = m.qkv(t).reshape(t.shape[0], -1, 3, 2, 2).permute(2, 0, 3, 1, 4).unbind(0)
    return ((q @ k.transpose(-2, -1) * 0.7 + bias).softmax(-1) @ v).transpose(1, 2).flatten(2)


def transformer(m, x):
    t = torch.cat([m.cls.expand(x.shape[0], -1, -1), tokens(x)], 1) + m.pos
    return (t + m.g * attend(m, m.norm(t)))[:, 0]


def transformer_parts():
    # Zeros and ones, as in a new model: the exporter stores equal tensors once.
    parts = {"cls": torch.zeros(1, 1, 4), "pos": torch.randn(1, 17, 4), "g": torch.ones(4)}
    return {**parts, "norm": nn.LayerNorm(4), "qkv": nn.Linear(4, 12)}


def response_norm(m, x):
    x = F.gelu(m.norm(x.permute(0, 2, 3, 1)))
    size = x.norm(2, dim=(1, 2), keepdim=True)
    return (m.g * x * size / (size.mean(-1, keepdim=True) + 1e-6) + m.b + x).mean((1, 2))


def fixed_tables(m, x):
    x = F.conv2d(x, torch.tensor([[1.0, -1.0]], dtype=x.dtype).expand(4, 1, 1, 2).clone(), padding=(0, 1), groups=4)
    x = m.mix(torch.cat([x[..., :4], m.xy.expand(x.shape[0], -1, -1, -1)], 1))
    t = (tokens(x) + m.pe) * torch.tensor([1.0, 0.5, 2.0, 0.3], dtype=x.dtype)
    return attend(m, t, m.blocked).mean(1)


def fixed_buffers():
    angles, line = torch.arange(16.0)[:, None] * torch.tensor([1.0, 0.1]), torch.linspace(-2, 2, 4)
    return {
        "centre": torch.tensor([0.1, 0.2]).view(1, 2, 1, 1),
        "factor": torch.tensor([1.5, 0.7]).view(1, 2, 1, 1),
        "xy": torch.stack(torch.meshgrid(line, line, indexing="ij"))[None],
        "pe": torch.cat([angles.sin(), angles.cos()], 1)[None],
        "blocked": torch.full((16, 16), -100.0).triu(1),
        "anchors": torch.tensor([[1.1, 0.6, 1.7]]),
        "shift": torch.tensor([[0.3, -0.2, 0.1]]),
    }


def distribution_mean():
    layer = nn.Conv2d(4, 1, 1, bias=False).requires_grad_(False)
    layer.weight.copy_(torch.arange(4.0).view(1, 4, 1, 1))
    return layer


def with_free_batch():
    """Models whose parameters are not all marked by an operator, or that store constants."""
    yield "transformer", 13, Net(transformer, **transformer_parts())
    yield "group-norm", 17, Net(
        lambda m, x: pooled(m.plain(m.inner(x)) + x),
        before=lambda m, x: m.first(x),
        first=nn.GroupNorm(1, 2),
        inner=nn.GroupNorm(2, 4),
        plain=nn.InstanceNorm2d(4),
    )
    yield "last-norm", 13, Net(lambda m, x: pooled(x), after=lambda m, y: m.norm(y), norm=nn.LayerNorm(3))
    yield "response-norm", 20, Net(response_norm, norm=nn.LayerNorm(4), g=torch.randn(4), b=torch.randn(4))
    yield "computed-weights", 17, Net(
        lambda m, x: pooled(x * m.gate.sigmoid() * m.gain + F.interpolate(m.pos, size=(4, 4), mode="bilinear")),
        after=lambda m, y: y * m.logit_scale.exp(),
        gate=torch.randn(4, 1, 1),
        gain=torch.tensor(0.8),
        pos=torch.randn(1, 4, 2, 2),
        logit_scale=torch.tensor(0.2),
    )
    yield "constants", 17, Net(
        fixed_tables,
        before=lambda m, x: (x + m.centre) * m.factor,
        after=lambda m, y: y * m.anchors + m.shift,
        buffers=fixed_buffers(),
        mix=nn.Conv2d(6, 4, 1),
        qkv=nn.Linear(4, 12),
    )
    yield "distribution", 17, Net(lambda m, x: m.dfl(x.softmax(1)).flatten(1), 16, dfl=distribution_mean())


def with_batch_of_one():
    """Models that would mix the samples of a batch."""
    yield "one-reshape", 17, Net(lambda m, x: x.tanh().flatten(2).permute(2, 0, 1).reshape(1, 64), 64)
    yield "one-max", 17, Net(lambda m, x: pooled(x - x.mean()), before=lambda m, x: x / x.max())
    yield "one-first", 17, Net(lambda m, x: pooled(x[0][None] * x[0, 1]))
    yield "one-without-axis", 17, Net(lambda m, x: pooled(x).squeeze())
    yield "one-joined", 17, Net(lambda m, x: pooled(torch.cat([x, x * x]).softmax(0))[1:])
    yield "one-gram", 17, Net(lambda m, x: (x.view(4, 16) @ x.view(4, 16).t()).view(1, 16) / 16, 16)
    yield "one-own-filter", 17, Net(lambda m, x: pooled(F.conv2d(x, x[..., :2, :2].reshape(4, 1, 2, 2), groups=4)))
    yield "one-chosen", 17, Net(
        lambda m, x: x.flatten(2).index_select(2, x[0, 0].flatten().argmax()[None]).flatten(1)
        + m.table(x.sum((2, 3)).argmax(1)),
        table=nn.Embedding(4, 4),
    )
    yield "one-transformer", 17, Net(transformer, **transformer_parts())


def train(model, score):
    data, test = (node(f"replay.seededData({json.dumps(DATA)}, {seed})") for seed in (1, 2))
    inputs, targets = tensor(data["inputs"]), tensor(data["targets"]).long()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.SGD(weights, FIT["optimizer"]["learningRate"], FIT["optimizer"]["momentum"])
    losses = []
    for _ in range(FIT["epochs"]):
        for x, y in zip(inputs.split(FIT["batchSize"]), targets.split(FIT["batchSize"])):
            optimizer.zero_grad()
            loss = F.cross_entropy(score(x), y)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    final = F.cross_entropy(score(tensor(test["inputs"])), tensor(test["targets"]).long())
    return {"parameters": sum(weight.numel() for weight in weights), "losses": losses, "finalLoss": final.item()}


def export(name, opset, model, axes):
    sample, path = torch.rand(1, *DATA["input"]), FOLDER / f"{name}.onnx"
    torch.onnx.export(model.eval(), sample, path, opset_version=opset, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return model.double()


def main():
    torch.manual_seed(0)
    results = {}
    for name, opset, model in with_free_batch():
        results[name] = train(export(name, opset, model, {"x": {0: "n"}}), model)
    for name, opset, model in with_batch_of_one():
        export(name, opset, model, None)
        results[name] = train(model, lambda x: torch.cat([model(sample[None]).view(1, 3) for sample in x]))
    # A batch norm that trains is meant to see the whole batch.
    model = Net(lambda m, x: pooled(m.norm(x.tanh())).view(-1, 4), norm=nn.BatchNorm2d(4))
    export("one-batch-norm", 17, model, None)
    results["one-batch-norm"] = train(model, lambda x: model.train(len(x) < DATA["count"])(x)) | {"trainingMode": True}
    expected = {"data": DATA, "fit": FIT, "models": results}
    (FOLDER / "pytorch.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
