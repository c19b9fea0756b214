"""Trains a model with two inputs and two outputs in PyTorch, in float64, and writes tests/train/two-outputs.

    python tools/reference/two_outputs.py      (needs torch and onnx)
"""

import json
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "train" / "two-outputs"
COUNT, BATCH, EPOCHS, RATE, DECAY = 11, 6, 4, 0.02, 0.1
CLASS_WEIGHTS = [1.0, 2.0, 0.5]
KIND_WEIGHT, AMOUNT_WEIGHT = 0.7, 2.5
CONV_RATE = 0.25


class TwoOutputs(nn.Module):
    """Tells a photo's kind and two amounts from the photo and a row of facts."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3)
        self.shared = nn.Linear(4 * 2 * 2 + 3, 8)
        self.kind = nn.Linear(8, 3)
        self.amount = nn.Linear(8, 2)
        self.baked_batch = None

    def forward(self, photo, facts):
        features = F.max_pool2d(self.conv(photo).relu(), 2)
        features = features.reshape(self.baked_batch, -1) if self.baked_batch else features.flatten(1)
        hidden = self.shared(torch.cat([features, facts], 1)).tanh()
        return self.kind(hidden).softmax(1), self.amount(hidden)


def new_model():
    torch.manual_seed(1)
    return TwoOutputs()


def export(name, batch):
    model = new_model()
    model.baked_batch = batch
    names = {"input_names": ["photo", "facts"], "output_names": ["kind", "amount"]}
    free = None if batch else {tensor: {0: "batch"} for tensors in names.values() for tensor in tensors}
    example = (torch.zeros(batch or 1, 2, 6, 6), torch.zeros(batch or 1, 3))
    torch.onnx.export(model, example, FOLDER / f"{name}.onnx", dynamo=False, dynamic_axes=free, **names)


def losses_of(model, data, weighs_samples):
    kind, amount = model(data["photo"], data["facts"])
    squares = (amount - data["amount"]) ** 2
    if weighs_samples:
        squares = squares * data["importance"][:, None]
    weights = torch.tensor(CLASS_WEIGHTS, dtype=torch.float64)
    return KIND_WEIGHT * F.nll_loss(kind.log(), data["kind"].long(), weights), AMOUNT_WEIGHT * squares.mean()


def train(data, weighs_samples, conv_rate):
    model = new_model().double()
    rest = [value for name, value in model.named_parameters() if not name.startswith("conv")]
    groups = [{"params": model.conv.parameters(), "lr": RATE * conv_rate}, {"params": rest}]
    optimizer = torch.optim.AdamW(groups, RATE, weight_decay=DECAY)
    steps = []
    for first in list(range(0, COUNT, BATCH)) * EPOCHS:
        optimizer.zero_grad()
        loss = sum(losses_of(model, {name: rows[first : first + BATCH] for name, rows in data.items()}, weighs_samples))
        loss.backward()
        optimizer.step()
        steps.append(loss.item())
    confusion = [[0] * 3 for _ in range(3)]
    for truth, guess in zip(data["kind"].long(), model(data["photo"], data["facts"])[0].argmax(1)):
        confusion[truth][guess] += 1
    return {
        "stepLosses": steps,
        "finalLosses": [loss.item() for loss in losses_of(model, data, weighs_samples)],
        "confusion": confusion,
        "biases": {f"/{name}": layer.bias.tolist() for name, layer in model.named_children()},
    }


if __name__ == "__main__":
    for name, batch in {"free-batch": None, "batch-of-1": 1, "batch-of-4": 4}.items():
        export(name, batch)
    torch.manual_seed(2)
    sizes = {"photo": (2, 6, 6), "facts": (3,), "amount": (2,), "importance": ()}
    data = {name: torch.randint(-32, 33, (COUNT, *size)).double() / 32 for name, size in sizes.items()}
    data["importance"] += 1
    data["kind"] = torch.randint(0, 3, (COUNT,)).double()
    results = {
        "data": {name: {"shape": list(rows.shape), "data": rows.flatten().tolist()} for name, rows in data.items()},
        "fit": {"epochs": EPOCHS, "batchSize": BATCH, "learningRate": RATE, "weightDecay": DECAY},
        "classWeights": CLASS_WEIGHTS,
        "lossWeights": [KIND_WEIGHT, AMOUNT_WEIGHT],
        "convRate": CONV_RATE,
        "plain": train(data, False, 1),
        "withSampleWeightsAndRates": train(data, True, CONV_RATE),
    }
    (FOLDER / "pytorch.json").write_text(json.dumps(results, separators=(",", ":")) + "\n")
