"""Runs tests/train/scenarios.js in PyTorch, in float64, and writes what tests/train compares with.

    python tools/reference/training.py      (needs torch, onnx and node)
"""

import functools
import json
import math
import subprocess
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from torch_augment import cropped, mixed
from torch_layers import LayerList
from torch_losses import loss_of

TESTS = Path(__file__).resolve().parents[2] / "tests" / "train"
PROBES = 16


@functools.cache
def node(expression):
    script = f"""import {{ scenarios }} from './scenarios.js'; import * as replay from './replay.js';
        console.log(JSON.stringify({expression}, (_, v) => (ArrayBuffer.isView(v) ? [...v] : v)));"""
    return json.loads(subprocess.check_output(["node", "--input-type=module", "-e", script], cwd=TESTS))


def tensor(value):
    return torch.tensor(value["data"], dtype=torch.float64).reshape(value["shape"])


def seeded_weights(name, shape):
    return tensor(node(f"replay.seededWeights({json.dumps(name)}, {list(shape)})"))


def probe(values):
    flat = values.detach().flatten().tolist()
    return [rounded(flat[i * 7919 % len(flat)]) for i in range(min(PROBES, len(flat)))]


def rounded(value):
    return float(f"{value:.7g}")


def batch_loss(model, scenario, loss, batch, training):
    inputs, targets, weights = batch
    entries = loss if isinstance(loss, list) else [{"type": loss} if isinstance(loss, str) else loss]
    # A batch norm must see each batch once, so the output is computed only for the losses that read it.
    reads_output = any(each["type"] in ("mse", "l1", "huber", "custom") for each in entries)
    logits = model(inputs, training, logits=True)
    output = model(inputs, training) if reads_output else None
    return loss_of(output, logits, targets, entries, weights, scenario["targets"].get("tags", False))


def augmented(scenario, augment, batch, step):
    inputs, targets, weights = batch
    if "crop" in augment:
        inputs, targets = cropped(inputs, targets, augment["crop"], scenario["seed"], step)
    if "mixup" in augment:
        classes = scenario["targets"].get("classes")
        inputs, targets = mixed(inputs, targets, classes, augment["mixup"], scenario["seed"], step)
    return inputs, targets, weights


def parameter_groups(weights, o):
    factors = {layer: group["factor"] for group in o.get("layerRates", []) for layer in group["layers"]}
    return [
        {"params": [value], "lr": o.get("learningRate", 1e-3) * factors.get(name.rpartition("/")[0], 1)}
        for name, (value, _) in weights.items()
        if value.requires_grad
    ]


def make_optimizer(parameters, o):
    shared = {"lr": o.get("learningRate", 1e-3), "weight_decay": o.get("weightDecay", 0)}
    if o["type"] == "sgd":
        return torch.optim.SGD(parameters, momentum=o.get("momentum", 0), nesterov=o.get("nesterov", False), **shared)
    if o["type"] == "rmsprop":
        return torch.optim.RMSprop(parameters, alpha=o.get("rho", 0.99), momentum=o.get("momentum", 0), **shared)
    kind = torch.optim.AdamW if o["type"] == "adamw" else torch.optim.Adam
    return kind(parameters, betas=(o.get("beta1", 0.9), o.get("beta2", 0.999)), eps=o.get("epsilon", 1e-8), **shared)


def make_schedule(optimizer, s, rate, steps):
    schedules = torch.optim.lr_scheduler
    if s["type"] == "step":
        return schedules.StepLR(optimizer, s["steps"], s["gamma"])
    if s["type"] == "cosine":
        return schedules.CosineAnnealingLR(optimizer, steps, s["minLearningRate"])
    return schedules.OneCycleLR(optimizer, rate, steps, pct_start=s["warmUp"], cycle_momentum=False)


def train(model, weights, scenario, data):
    """`weights` maps Convlet's names to (tensor, function that gives it Convlet's layout)."""
    before = {name: value.detach().clone() for name, (value, _) in weights.items()}
    parameters = [value for value, _ in weights.values() if value.requires_grad]
    losses, optimizer, kind = [], None, None
    for fit in scenario["fits"]:
        loss = fit.get("loss", "crossEntropy")
        o = fit.get("optimizer", {"type": "adam"})
        if o["type"] == kind:
            for group in optimizer.param_groups:
                group["lr"] = o["learningRate"]
        else:
            optimizer, kind = make_optimizer(parameter_groups(weights, o), o), o["type"]
        batches = list(zip(*(values.split(fit["batchSize"]) for values in data))) * fit.get("epochs", 1)
        schedule = "schedule" in fit and make_schedule(optimizer, fit["schedule"], o["learningRate"], len(batches))
        for batch in batches:
            optimizer.zero_grad()
            batch = augmented(scenario, fit.get("augment", {}), batch, len(losses))
            value = batch_loss(model, scenario, loss, batch, fit.get("trainingMode", "layers" in scenario))
            value.backward()
            nn.utils.clip_grad_value_(parameters, o.get("clipValue", math.inf))
            if "clipNorm" in o:
                nn.utils.clip_grad_norm_(parameters, o["clipNorm"])
            optimizer.step()
            if schedule:
                schedule.step()
            losses.append(rounded(value.item()))
    return {
        "losses": losses,
        "changes": {name: probe(layout(value - before[name])) for name, (value, layout) in weights.items()},
        "finalLoss": rounded(batch_loss(model, scenario, loss, seeded_data(scenario, 2), False).item()),
    }


def seeded_data(scenario, seed=1):
    data = node(f"replay.seededData({json.dumps(scenario)}, {seed})")
    weights = torch.tensor(data.get("sampleWeights", [1] * scenario["count"]), dtype=torch.float64)
    return tensor(data["inputs"]), tensor(data["targets"]), weights


def run_layer_list(scenario):
    data = seeded_data(scenario)
    model = LayerList(scenario["layers"], seeded_weights)
    outputs = probe(model(data[0], False))
    weights = {name: (value, lambda same: same) for name, value in model.weights.items()}
    return {"outputs": outputs, **train(model, weights, scenario, data)}


class Branches(nn.Module):
    """A residual block, a fire module and a gate, to be exported as users export theirs."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 6, 3, 2, 1, bias=False)
        self.norm = nn.BatchNorm2d(6)
        self.depthwise = nn.Conv2d(6, 6, 3, padding=1, groups=6)
        self.narrow = nn.Conv2d(6, 4, 1)
        self.wide = nn.Conv2d(6, 5, 3, padding=2, dilation=2)
        self.gate = nn.Conv2d(9, 9, 1)
        self.classes = nn.Linear(9 * 3 * 3, 4)
        with torch.no_grad():
            self.norm.running_mean.uniform_(-0.3, 0.3)
            for values in (self.norm.running_var, self.norm.weight, self.norm.bias):
                values.uniform_(0.5, 1.5)

    def forward(self, x):
        x = F.relu(self.norm(self.stem(x)))
        x = x + F.silu(self.depthwise(x))
        x = F.relu(torch.cat([self.narrow(x), self.wide(x)], 1))
        x = x * torch.sigmoid(self.gate(x.mean((2, 3), keepdim=True)))
        return self.classes(F.max_pool2d(x, 2, ceil_mode=True).view(x.size(0), -1))


def run_exported(training_mode):
    torch.manual_seed(1)
    module = Branches().eval()
    # One sample, and no free batch axis, as in most published files.
    torch.onnx.export(
        module, torch.zeros(1, 3, 10, 9), TESTS / "branches.onnx", do_constant_folding=False, dynamo=False,
        training=torch.onnx.TrainingMode.PRESERVE, opset_version=13,
    )
    module.double()
    weights = {}
    for name, layer in module.named_children():
        if isinstance(layer, nn.BatchNorm2d):
            roles = {"gamma": layer.weight, "beta": layer.bias}
            roles |= {"movingMean": layer.running_mean, "movingVariance": layer.running_var}
        else:
            roles = {"kernel": layer.weight, "bias": layer.bias}
        op = {nn.Conv2d: "Conv", nn.Linear: "Gemm", nn.BatchNorm2d: "BatchNormalization"}[type(layer)]
        for role, value in roles.items():
            if value is not None:
                order = {1: (0,), 2: (1, 0), 4: (2, 3, 1, 0)}[value.dim()]
                weights[f"/{name}/{op}/{role}"] = (value, lambda change, order=order: change.permute(order))

    optimizer = {"type": "sgd", "learningRate": 0.05, "momentum": 0.9}
    fit = {"epochs": 2, "batchSize": 3, "optimizer": optimizer} | ({"trainingMode": True} if training_mode else {})
    scenario = {"input": [3, 10, 9], "count": 14, "targets": {"shape": [], "classes": 4}, "fits": [fit]}

    def model(inputs, training, logits=False):
        return module.train(training)(inputs)

    return {"scenario": scenario, **train(model, weights, scenario, seeded_data(scenario))}


def lines(results):
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in results.items()) + "\n}\n"


if __name__ == "__main__":
    built = {name: run_layer_list(scenario) for name, scenario in node("scenarios").items()}
    (TESTS / "pytorch.json").write_text(lines(built))
    exported = {"with batch norm as at inference": run_exported(False), "with batch norm training": run_exported(True)}
    (TESTS / "pytorch-exported.json").write_text(lines(exported))
