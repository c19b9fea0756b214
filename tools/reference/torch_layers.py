"""Convlet's layer lists in PyTorch, written from the documentation of both and not from Convlet's engine."""

import math

import torch
import torch.nn.functional as F

ACTIVATIONS = {
    "linear": lambda x, _: x,
    "relu": lambda x, _: F.relu(x),
    "relu6": lambda x, _: F.relu6(x),
    "leakyRelu": F.leaky_relu,
    "sigmoid": lambda x, _: torch.sigmoid(x),
    "tanh": lambda x, _: torch.tanh(x),
    "silu": lambda x, _: F.silu(x),
    "hardSwish": lambda x, _: F.hardswish(x),
    "hardSigmoid": lambda x, _: F.hardtanh(0.2 * x + 0.5, 0, 1),
    **{name: lambda x, _, name=name: getattr(F, name)(x) for name in "elu selu gelu softplus softsign mish".split()},
    "softmax": lambda x, _: F.softmax(x, -1),
}


def pair(value):
    return tuple(value) if isinstance(value, list) else (value, value)


def padding_of(layer, image, kernel, strides, dilation=(1, 1)):
    """[[top, bottom], [left, right]]"""
    padding = layer.get("padding", "valid")
    if padding == "valid":
        return [[0, 0], [0, 0]]
    if padding != "same":
        return [list(pair(side)) for side in pair(padding)]
    totals = [
        max((math.ceil(size / stride) - 1) * stride + (k - 1) * d + 1 - size, 0)
        for size, k, stride, d in zip(image.shape[2:], kernel, strides, dilation)
    ]
    return [[total // 2, total - total // 2] for total in totals]


def padded(image, padding, value=0.0):
    return F.pad(image, padding[1] + padding[0], value=value)


class LayerList:
    """Tensors between layers are channels-last. Weights are made at first use, by `make(name, shape)`."""

    def __init__(self, layers, make):
        self.layers = layers
        self.make = make
        self.weights = {}

    def __call__(self, x, training, logits=False):
        values = {"input": x}
        for index, layer in enumerate(self.layers):
            name = layer.get("name", f"{layer['type']}_{index}")
            inputs = [values[source] for source in layer.get("inputs", list(values)[-1:])]
            trains = layer.get("trainable", True)

            def weight(role, shape, name=name, trains=trains):
                key = f"{name}/{role}"
                if key not in self.weights:
                    self.weights[key] = self.make(key, shape).requires_grad_(trains and "moving" not in role)
                return self.weights[key]

            y = apply(layer, inputs, weight, training and trains)
            activation = layer.get("activation", "linear")
            closes = logits and index == len(self.layers) - 1 and activation in ("softmax", "sigmoid")
            values[name] = y if closes else ACTIVATIONS[activation](y, layer.get("negativeSlope", 0.01))
        return values[name]


def apply(layer, inputs, weight, training):
    kind, x = layer["type"], inputs[0]
    if kind in ("conv2d", "depthwiseConv2d", "conv2dTranspose", "maxPool2d", "averagePool2d", "upSampling2d"):
        return apply_to_image(layer, x.permute(0, 3, 1, 2), weight).permute(0, 2, 3, 1)
    if kind in ("globalAveragePool2d", "globalMaxPool2d"):
        return (x.mean if "Average" in kind else x.amax)((1, 2), keepdim=layer.get("keepDims", False))
    if kind == "dense":
        return x @ weight("kernel", [x.shape[-1], layer["units"]]) + weight("bias", [layer["units"]])
    if kind == "batchNorm":
        roles = {"movingMean": None, "movingVariance": None, "gamma": "scale", "beta": "center"}
        state = [weight(role, [x.shape[-1]]) if layer.get(option, True) else None for role, option in roles.items()]
        settings = training, layer.get("updateRate", 0.1), layer.get("epsilon", 1e-5)
        return F.batch_norm(x.movedim(-1, 1), *state, *settings).movedim(1, -1)
    if kind in ("flatten", "reshape"):
        return x.reshape(x.shape[0], *layer.get("targetShape", [-1]))
    if kind == "concatenate":
        return torch.cat(inputs, layer.get("axis", -1))
    if kind == "layerNorm":
        return F.layer_norm(x, x.shape[-1:], weight("gamma", [x.shape[-1]]), weight("beta", [x.shape[-1]]), layer["epsilon"])
    if kind == "prelu":
        return F.prelu(x.movedim(-1, 1), weight("alpha", [1, 1, x.shape[-1]]).flatten()).movedim(1, -1)
    if kind == "rescaling":
        return x * torch.tensor(layer["scale"]) + layer["offset"]
    if kind == "permute":
        return x.permute(0, *layer["dims"])
    if kind in ("zeroPadding2d", "cropping2d"):
        (top, bottom), (left, right) = layer.get("padding") or [[-n for n in side] for side in layer["cropping"]]
        return F.pad(x, (0, 0, left, right, top, bottom))
    if kind == "depthToSpace":
        (n, height, width, _), block = x.shape, layer["blockSize"]
        return x.reshape(n, height, width, block, block, -1).transpose(2, 3).reshape(n, height * block, width * block, -1)
    if kind in ("subtract", "maximum", "minimum"):
        return getattr(torch, kind)(*inputs)
    return {"add": sum, "multiply": math.prod, "activation": sum, "average": lambda xs: sum(xs) / len(xs)}[kind](inputs)


def apply_to_image(layer, x, weight):
    kind, channels = layer["type"], x.shape[1]
    if kind == "upSampling2d":
        return F.interpolate(x, scale_factor=pair(layer.get("size", 2)), mode=layer.get("interpolation", "nearest"))
    if "Pool" in kind:
        size = pair(layer.get("poolSize", 2))
        strides = pair(layer.get("strides", list(size)))
        padding = padding_of(layer, x, size, strides)
        if kind == "maxPool2d":
            return F.max_pool2d(padded(x, padding, -math.inf), size, strides)
        return F.avg_pool2d(x, size, strides, [side[0] for side in padding], count_include_pad=False)

    kernel, strides, dilation = (pair(layer.get(key, 1)) for key in ("kernelSize", "strides", "dilationRate"))
    groups = channels if kind == "depthwiseConv2d" else layer.get("groups", 1)
    filters = layer.get("filters", channels * layer.get("depthMultiplier", 1))
    bias = weight("bias", [filters]) if layer.get("useBias", True) else None
    if kind != "conv2dTranspose":
        w = weight("kernel", [*kernel, channels // groups, filters]).permute(3, 2, 0, 1)
        x = padded(x, padding_of(layer, x, kernel, strides, dilation))
        return F.conv2d(x, w, bias, strides, 0, dilation, groups)

    w = weight("kernel", [*kernel, filters // groups, channels]).permute(3, 2, 0, 1)
    if layer.get("padding") != "same":
        extra = pair(layer.get("outputPadding", 0))
        return F.conv_transpose2d(x, w, bias, strides, pair(layer.get("padding", 0)), extra, groups, dilation)
    full = F.conv_transpose2d(x, w, bias, strides, 0, 0, groups, dilation)
    height, width = (size * stride for size, stride in zip(x.shape[2:], strides))
    top, left = (full.shape[2] - height) // 2, (full.shape[3] - width) // 2
    return full[:, :, top : top + height, left : left + width]
