"""Exports a PyTorch model, and fine-tunes it as `replayExport` in tests/train/replay.js does the exported file."""

import json

import onnx
import torch
import torch.nn.functional as F
from training import node, tensor


def strip(graph):
    """Drops what only describes the graph: it is most of a small file, and holds the paths of Python's sources."""
    for part in [graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    for attribute in (attribute for item in graph.node for attribute in item.attribute):
        if attribute.HasField("g"):
            strip(attribute.g)


def export(model, sample, path, dynamo, **options):
    if dynamo:
        options |= {"external_data": False, "verbose": False}
    torch.onnx.export(model, (sample,), path, input_names=["x"], dynamo=dynamo, **options)
    exported = onnx.load(path)
    strip(exported.graph)
    onnx.save(exported, path)


def fine_tune(model, data, fit):
    train, test = (node(f"replay.seededData({json.dumps(data)}, {seed})") for seed in (1, 2))
    inputs, targets = tensor(train["inputs"]), tensor(train["targets"]).long()
    optimizer = torch.optim.SGD(model.parameters(), fit["optimizer"]["learningRate"], fit["optimizer"]["momentum"])
    losses = []
    for _ in range(fit["epochs"]):
        for x, y in zip(inputs.split(fit["batchSize"]), targets.split(fit["batchSize"])):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    final = F.cross_entropy(model(tensor(test["inputs"])), tensor(test["targets"]).long()).item()
    parameters = sum(weight.numel() for weight in model.parameters() if weight.grad is not None)
    return {"data": data, "fit": fit, "parameters": parameters, "losses": losses, "finalLoss": final}
