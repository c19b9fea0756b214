"""Writes tests/formats/quantized-cases.json and quantized-models.json, with ONNX Runtime's results.

The first has small models of each quantised operator, and networks from ONNX Runtime's own quantiser. The second has
samples of the outputs of the quantised fixtures. Needs numpy, onnx, onnxruntime and Pillow. Run it from the
repository's root.
"""

import base64
import json
import os
import tempfile

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx_cases import Case, Fed, Weights, i64
from onnxruntime import quantization
from PIL import Image

FIXTURES = os.environ.get("CONVLET_FIXTURES", "../shared/fixtures")
MS = {"domain": "com.microsoft"}


class QuantizedCase(Case):
    def __init__(self, name, kind=np.uint8, opset=21):
        super().__init__(f"{name}, {np.dtype(kind).name}", opset)
        self.kind = kind

    def model(self, outputs):
        model = super().model(outputs)
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        return model

    def integers(self, shape, kind=None):
        limits = np.iinfo(kind or self.kind)
        return self.random.integers(limits.min, limits.max, shape, kind or self.kind, endpoint=True)

    def grid(self, scale, zero=120):
        """A scale, and a zero point that is given as for uint8."""
        return np.float32(scale), self.kind(zero + int(np.iinfo(self.kind).min))

    def fed(self, shape, scale=0.031, zero=120):
        return Fed(self.integers(shape)), *self.grid(scale, zero)

    def weights(self, shape, channels=()):
        """Of 7 bits, for which ONNX Runtime is exact on every processor."""
        scales = self.random.uniform(0.004, 0.012, channels).astype(np.float32)
        return self.integers(shape, np.int8) // 2, scales, np.zeros(channels, np.int8)

    def bias(self, count):
        return self.random.integers(-3000, 3000, count, np.int32)


def operators(kind):
    def one(name, operands, what="", **attributes):
        case = QuantizedCase(f"{name} {what}".strip(), kind)
        return case.finish(case(name, *operands(case), **attributes))

    def unary(shape, scale=0.02, zero=100):
        return lambda c: [*c.fed(shape), *c.grid(scale, zero)]

    def binary(c):
        return [*c.fed((2, 3, 5)), *c.fed((3, 1), 0.017, 30), *c.grid(0.07)]

    def convolution(image, filters, channels):
        return lambda c: [*c.fed(image), *c.weights(filters, channels), *c.grid(0.05), c.bias(filters[0])]

    yield one("QLinearConv", convolution((1, 4, 6, 5), (6, 4, 3, 3), 6), "per channel", pads=[1, 0, 1, 1], strides=[2, 1])
    yield one("QLinearConv", convolution((2, 9, 5, 5), (9, 1, 3, 3), ()), "depthwise", group=9, auto_pad="SAME_UPPER")
    yield one("QLinearConv", convolution((1, 4, 9), (6, 2, 3), 6), "along one axis", group=2, dilations=[2])
    yield one("QLinearConv", convolution((1, 5, 6, 4), (3, 4, 2, 2), 3), "channels last", channels_last=1, **MS)
    yield one("QLinearMatMul", lambda c: [*c.fed((2, 3, 10)), *c.weights((10, 7), 7), *c.grid(0.04)], "per column")
    yield one("QLinearMatMul", lambda c: [*c.fed((2, 3, 4)), *c.fed((2, 4, 5)), *c.grid(0.2)], "of two inputs")
    yield one("QGemm", lambda c: [*c.fed((3, 10)), *c.weights((7, 10), 7), c.bias(7), *c.grid(0.04)], transB=1, **MS)
    yield one("QGemm", lambda c: [*c.fed((10, 3)), *c.weights((10, 7)), c.bias((3, 1))], "to floats", transA=1, alpha=0.7, **MS)
    yield one("QLinearAdd", binary, **MS)
    yield one("QLinearMul", binary, **MS)
    yield one("QLinearSigmoid", unary((3, 20), 1 / 256, 0), **MS)
    yield one("QLinearLeakyRelu", unary((3, 20)), alpha=0.2, **MS)
    for opset in (11, 13):
        yield one("QLinearSoftmax", unary((2, 3, 4), 1 / 256, 0), f"as in opset {opset}", axis=1, opset=opset, **MS)
    yield one("QLinearGlobalAveragePool", unary((2, 3, 5, 3), 0.007), **MS)
    yield one("QLinearGlobalAveragePool", unary((2, 5, 3, 4), 0.007), "channels last", channels_last=1, **MS)
    yield one("QLinearAveragePool", unary((1, 2, 5, 6), 0.0213), kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2], **MS)
    overhanging = dict(kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2], ceil_mode=1, count_include_pad=1)
    yield one("QLinearAveragePool", unary((1, 2, 6, 6), 0.0213), "past the padding", **overhanging, **MS)
    yield one("Resize", lambda c: [Fed(c.integers((1, 2, 3, 4))), None, np.float32([1, 1, 2, 2])], "of bytes", mode="linear")
    yield one("QLinearConcat", lambda c: [*c.grid(0.031), *c.fed((2, 3)), *c.fed((2, 4), 0.017, 9)], axis=1, **MS)
    yield one("QLinearWhere", lambda c: [Fed(c.random.random((2, 6)) < 0.5), *c.fed((2, 6)), *c.fed((6,), 0.017), *c.grid(0.027)], **MS)
    yield one("NhwcMaxPool", lambda c: [Fed(c.integers((1, 5, 4, 3)))], kernel_shape=[2, 2], strides=[2, 1], **MS)
    yield one("DynamicQuantizeMatMul", lambda c: [(2, 3, 10), c.integers((10, 7)) // 2, *c.weights((), 7)[1:2], c.integers(7) // 4, Weights((7,))], **MS)
    yield one("MatMulIntegerToFloat", lambda c: [Fed(c.integers((3, 10))), c.weights((10, 7))[0], np.float32(0.03), c.weights((), 7)[1], c.grid(1)[1], None, Weights((7,))], **MS)

    case = QuantizedCase("QuantizeLinear and DequantizeLinear of com.microsoft", kind)
    grid = case.random.uniform(0.01, 0.03, 3).astype(np.float32), case.integers(3)
    yield case.finish(case("DequantizeLinear", case("QuantizeLinear", (2, 4, 3), *grid, axis=2, **MS), *grid, axis=2, **MS))

    case = QuantizedCase("Bytes that are moved between a QuantizeLinear and a DequantizeLinear", kind)
    x = case("MaxPool", case("QuantizeLinear", (1, 4, 6, 6), *case.grid(0.013)), kernel_shape=[2, 2], strides=[2, 2])
    x = case("Transpose", case("Concat", x, case("Slice", x, i64(1), i64(3), i64(1)), axis=1), perm=[0, 2, 3, 1])
    yield case.finish(case("DequantizeLinear", case("Reshape", x, i64(9, 6)), *case.grid(0.013)))


def exact_sums():
    """Their sums pass 2^24, so floats would round them."""
    case = QuantizedCase("MatMulInteger with long sums")
    yield case.finish(case("MatMulInteger", Fed(case.integers((2, 600)) | 192), case.integers((600, 2)) | 192))
    case = QuantizedCase("ConvInteger with long sums")
    yield case.finish(case("ConvInteger", Fed(case.integers((1, 70, 4, 3)) | 192), case.integers((2, 70, 3, 3)) | 192, np.uint8(3)))


def packed_weights():
    for what, bits, zeros, depth in [("", 4, None, 48), ("with zero points", 4, "packed", 40), ("with float zero points", 4, "floats", 32), ("of 8 bits", 8, "packed", 32)]:
        case = QuantizedCase(f"MatMulNBits {what}".strip())
        blocks = -(-depth // 16)
        zero = {None: None, "packed": case.integers((5, -(-blocks * bits // 8))), "floats": case.random.uniform(5, 9, (5, blocks)).astype(np.float32)}[zeros]
        scales = case.random.uniform(0.001, 0.01, (5, blocks)).astype(np.float32)
        operands = (2, 3, depth), case.integers((5, blocks, 2 * bits)), scales, zero, None, Weights((5,))
        yield case.finish(case("MatMulNBits", *operands, K=depth, N=5, bits=bits, block_size=16, **MS))


def as_float_twin(what, quantized, twin):
    """For an operator that ONNX Runtime lacks, or rounds inside: its definition gives the results."""
    cases = [QuantizedCase(what) for _ in range(2)]
    result = cases[1].finish(twin(cases[1]))
    outputs = quantized(cases[0])
    types = onnx.load_from_string(base64.b64decode(result["model"])).graph.output
    model = cases[0].model([helper.make_value_info(name, info.type) for name, info in zip(outputs, types)])
    return {**result, "model": base64.b64encode(model.SerializeToString()).decode()}


def twins():
    def mean(c):
        return [c("QuantizeLinear", c("ReduceMean", c("DequantizeLinear", *c.fed((2, 5, 3))), i64(1), keepdims=0), *c.grid(0.013))]

    yield as_float_twin("QLinearReduceMean", lambda c: [c("QLinearReduceMean", *c.fed((2, 5, 3)), *c.grid(0.013), axes=[1], keepdims=0, **MS)], mean)

    def lstm(is_quantized):
        def write(c):
            x = c.operand((3, 2, 4))
            parts = [c.weights((2, size, 12), (2, 12)) for size in (4, 3)]
            settings = {"outputs": 3, "hidden_size": 3, "direction": "bidirectional"}
            if is_quantized:
                return c("DynamicQuantizeLSTM", x, parts[0][0], parts[1][0], Weights((2, 24)), *[None] * 4, *parts[0][1:], *parts[1][1:], **settings, **MS)
            floats = [(weights * scales[:, None]).astype(np.float32).transpose(0, 2, 1) for weights, scales, _ in parts]
            return c("LSTM", x, *floats, Weights((2, 24)), **settings)

        return write

    yield as_float_twin("DynamicQuantizeLSTM", lstm(True), lstm(False))


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter([feeds])

    def get_next(self):
        return next(self.feeds, None)


def networks():
    kinds = quantization.QuantType
    forms = {
        "QDQ, per channel, int8": {"per_channel": True},
        "QDQ, uint8 weights": {"activation_type": kinds.QUInt8, "weight_type": kinds.QUInt8},
        "QLinear operators": {"quant_format": quantization.QuantFormat.QOperator, "activation_type": kinds.QUInt8, "reduce_range": True},
        "dynamic": None,
    }
    for name, settings in forms.items():
        case = QuantizedCase(name, opset=17)
        x = case("Relu", case("Conv", (1, 3, 8, 8), Weights((8, 3, 3, 3)), Weights((8,)), pads=[1, 1, 1, 1]))
        y = case("Conv", x, Weights((8, 1, 3, 3)), group=8, pads=[1, 1, 1, 1])
        y = case("Concat", case("Add", x, case("Mul", y, case("Sigmoid", y))), x, axis=1)
        y = case("Flatten", case("MaxPool", y, kernel_shape=[4, 4], strides=[4, 4]))
        y = case("Add", case("MatMul", y, Weights((64, 6))), Weights((6,)))
        floats = case.finish(y)
        with tempfile.TemporaryDirectory() as folder:
            source, target = f"{folder}/floats.onnx", f"{folder}/integers.onnx"
            with open(source, "wb") as file:
                file.write(base64.b64decode(floats["model"]))
            if settings is None:
                quantization.quantize_dynamic(source, target, weight_type=kinds.QUInt8)
            else:
                quantization.quantize_static(source, target, Calibration(case.feeds), **settings)
            model = onnx.load(target)
        del model.graph.value_info[:]
        results = [onnx.numpy_helper.from_array(result) for result in run(model, case.feeds)]
        model, *outputs = [base64.b64encode(message.SerializeToString()).decode() for message in [model, *results]]
        yield {**floats, "name": f"A network from ONNX Runtime's quantiser: {name}", "model": model, "outputs": outputs}


def run(model, feeds, optimises=False):
    options = onnxruntime.SessionOptions()
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def astronaut(side):
    """The top left corner of the photo on a grey canvas, as in tests/formats/quantized-models.js."""
    canvas = Image.new("RGB", (side, side), (114, 114, 114))
    canvas.paste(Image.open(f"{FIXTURES}/photos/astronaut.png").convert("RGB"))
    return (np.asarray(canvas, np.float32) / np.float32(255)).transpose(2, 0, 1)[None].copy()


def rounded(values):
    return [float(f"{value:.6g}") for value in values]


def detector(name, early):
    """`spread` is how far ONNX Runtime's own boxes move when its input changes in the last bit."""
    model = onnx.load(f"{FIXTURES}/models/{name}/model.onnx")
    model.graph.output.append(onnx.ValueInfoProto(name=early))
    image = astronaut(640)
    output, inner = run(model, {"images": image})
    other, _ = run(model, {"images": np.nextafter(image, np.float32(2))}, optimises=True)
    return {
        "boxes": rounded(output[0, :4].ravel()[::53]),
        "spread": float(np.sqrt(np.mean((output - other)[0, :4] ** 2))),
        "bestScores": rounded(output[0, 4:].max(axis=1)),
        "early": {"tensor": early, "values": rounded(inner.ravel()[::1999])},
    }


if __name__ == "__main__":
    families = [operators(np.uint8), operators(np.int8), exact_sums(), packed_weights(), twins(), networks()]
    lines = [json.dumps(case) for family in families for case in family]
    with open("tests/formats/quantized-cases.json", "w") as file:
        file.write("[\n" + ",\n".join(lines) + "\n]\n")
    models = {
        "yolov8n_int8": detector("yolov8n_int8", "/model.1/act/Mul_output_0"),
        "yolo11n_static_int8": detector("yolo11n_static_int8", "/model.1/act/Mul_output_0_DequantizeLinear_Output"),
        "qoperator": rounded(run(onnx.load(f"{FIXTURES}/small/qoperator.onnx"), {"x": astronaut(64)})[0].ravel()),
    }
    with open("tests/formats/quantized-models.json", "w") as file:
        file.write(json.dumps(models) + "\n")
    print(f"{len(lines)} cases from ONNX Runtime {onnxruntime.__version__}")
