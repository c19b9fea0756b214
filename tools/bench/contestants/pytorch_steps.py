"""Trains a workload in PyTorch at its best in eager mode: channels-last, fused Adam, data already floats."""

import base64
import json
import sys

import torch
from torch import nn

workload = json.loads(sys.argv[1])
torch.set_num_threads(workload["threads"])
torch.manual_seed(1)


class Flatten(nn.Module):
    """In the order of channels-last memory, so that it copies nothing."""

    def forward(self, x):
        return x.permute(0, 2, 3, 1).flatten(1)


def modules_of(layer):
    kind = layer["type"]
    if kind == "conv2d":
        size = layer["kernelSize"]
        yield nn.LazyConv2d(layer["filters"], size, padding=size // 2, bias=layer.get("useBias", True))
    elif kind == "dense":
        yield nn.LazyLinear(layer["units"])
    elif kind == "maxPool2d":
        yield nn.MaxPool2d(layer["poolSize"])
    elif kind != "activation":
        yield {"batchNorm": nn.LazyBatchNorm2d, "flatten": Flatten}[kind]()
    if "activation" in layer:
        yield {"relu": nn.ReLU}[layer["activation"]](inplace=True)


model = nn.Sequential(*(module for layer in workload["layers"] for module in modules_of(layer)))
model(torch.zeros(2, *workload["input"]).permute(0, 3, 1, 2))
model.to(memory_format=torch.channels_last)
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


data = None
for line in sys.stdin:
    request = json.loads(line)
    if request == "train":
        print(train(*data), flush=True)
    else:
        pixels = torch.frombuffer(bytearray(base64.b64decode(request["pixels"])), dtype=torch.uint8)
        data = pixels.reshape(request["shape"]) / 255, torch.tensor(request["labels"])
        print("null", flush=True)
