"""Trains a workload in PyTorch at its best in eager mode: channels-last, fused Adam, data already floats."""

import base64
import json
import sys

import torch
from torch import nn

workload = json.loads(sys.argv[1])
torch.set_num_threads(workload["threads"])
torch.manual_seed(1)

ACTIVATIONS = {"relu": nn.ReLU, "relu6": nn.ReLU6, "silu": nn.SiLU}


def convolution(layer, channels, filters, groups):
    # Where "same" pads one side more than the other, this pads both alike: the same work, and no padded copy.
    size = layer["kernelSize"]
    return nn.Conv2d(channels, filters, size, layer.get("strides", 1), size // 2, 1, groups, layer.get("useBias", True))


# Each takes a layer and the channels of its input, and gives a module or a function.
OPERATIONS = {
    "conv2d": lambda layer, channels: convolution(layer, channels, layer["filters"], 1),
    "depthwiseConv2d": lambda layer, channels: convolution(layer, channels, channels, channels),
    "dense": lambda layer, channels: nn.Linear(channels, layer["units"]),
    "batchNorm": lambda _, channels: nn.BatchNorm2d(channels),
    "maxPool2d": lambda layer, _: nn.MaxPool2d(layer["poolSize"]),
    "upSampling2d": lambda layer, _: nn.Upsample(scale_factor=layer["size"]),
    # Unlike a mean over two axes, this keeps the gradient channels-last.
    "globalAveragePool2d": lambda *_: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    # In the order of channels-last memory, so that it copies nothing.
    "flatten": lambda *_: lambda x: x.permute(0, 2, 3, 1).flatten(1),
    "activation": lambda *_: lambda x: x,
    "add": lambda *_: torch.add,
    "concatenate": lambda *_: lambda *parts: torch.cat(parts, 1),
}


class Network(nn.Module):
    """Layers as `sequential` reads them: each takes the one before it, or those that its `inputs` name."""

    def __init__(self, layers, example):
        super().__init__()
        self.steps = []
        places = {"input": 0}
        values = [example]
        for layer in layers:
            sources = [places[name] for name in layer.get("inputs", [])] or [len(values) - 1]
            operation = OPERATIONS[layer["type"]](layer, values[sources[0]].shape[1])
            activation = ACTIVATIONS[layer["activation"]](inplace=True) if "activation" in layer else None
            if isinstance(operation, nn.Module):
                self.add_module(str(len(values)), operation)
            self.steps.append((sources, operation, activation))
            places[layer.get("name")] = len(values)
            values.append(operation(*(values[source] for source in sources)))
        self.branch_points = {places[name] for layer in layers for name in layer.get("inputs", [])}

    def forward(self, x):
        # Only what a later layer names is kept, so that memory is freed as early as in a model written out.
        kept = {0: x}
        for place, (sources, operation, activation) in enumerate(self.steps, 1):
            x = operation(*[kept.get(source, x) for source in sources])
            if activation:
                x = activation(x)
            if place in self.branch_points:
                kept[place] = x
        return x


model = Network(workload["layers"], torch.zeros(2, *workload["input"]).permute(0, 3, 1, 2))
model.to(memory_format=torch.channels_last)
weights = sum(parameter.numel() for parameter in model.parameters())
if weights != workload["weights"]:
    sys.exit(f"PyTorch's network has {weights} weights, and Convlet's {workload['weights']}.")
optimizer = torch.optim.Adam(model.parameters(), workload["learningRate"], fused=True)


def train(images, labels):
    losses = []
    for batch in torch.randperm(len(labels)).split(workload["batchSize"]):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images[batch].permute(0, 3, 1, 2)), labels[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


def tensor_of(text, dtype):
    return torch.frombuffer(bytearray(base64.b64decode(text)), dtype=dtype)


data = None
for line in sys.stdin:
    request = json.loads(line)
    if request == "train":
        print(train(*data), flush=True)
    else:
        shape = request["shape"]
        images = tensor_of(request["pixels"], torch.uint8).reshape(shape) / 255
        labels = tensor_of(request["labels"], torch.int32).long()
        data = images, labels.reshape(shape[:3] if workload.get("labelsPixels") else shape[:1])
        print("null", flush=True)
