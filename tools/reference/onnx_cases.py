"""Writes tests/formats/operator-cases.json: small models, with the outputs that ONNX Runtime gives for them.

They cover what ONNX's own node tests in Debian do not: opsets after 17 and before 11, and operators in combination.
Needs numpy, onnx and onnxruntime. Run it from the repository's root.
"""

import base64
import json
import zlib
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

INT64_MAX = 2**63 - 1


@dataclass
class Fed:
    """An input of the model with these values."""

    values: np.ndarray


@dataclass
class Weights:
    """An initializer of this shape with random values."""

    shape: tuple
    low: float = -1


def f32(*values):
    return np.array(values, np.float32)


def i64(*values):
    return np.array(values, np.int64)


class Case:
    """An operand is a shape (a random input), Fed, Weights, an array (an initializer), a tensor's name, or None."""

    def __init__(self, name, opset, dtype=np.float32):
        self.name, self.opset, self.dtype = f"{name}, opset {opset}", opset, dtype
        self.random = np.random.default_rng(zlib.crc32(self.name.encode()))
        self.nodes, self.initializers, self.feeds, self.inputs = [], [], {}, []
        self.functions = []
        self.count = 0

    def new_name(self):
        self.count += 1
        return f"t{self.count}"

    def operand(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = self.new_name()
        if isinstance(operand, tuple):
            # A string among the sizes, such as "2", is declared as free.
            values = self.random.uniform(-2, 2, [int(size) for size in operand]).astype(self.dtype)
            self.declare(name, values, [f"{name}_{i}" if isinstance(s, str) else s for i, s in enumerate(operand)])
        elif isinstance(operand, Fed):
            self.declare(name, operand.values, operand.values.shape)
        else:
            if isinstance(operand, Weights):
                operand = self.random.uniform(operand.low, 1, operand.shape).astype(self.dtype)
            self.initializers.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def declare(self, name, values, shape):
        self.feeds[name] = values
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), shape))

    def __call__(self, operator, *operands, outputs=1, **attributes):
        inputs = [self.operand(operand) for operand in operands]
        names = [self.new_name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def model(self, outputs):
        graph = helper.make_graph(self.nodes, "case", self.inputs, outputs, self.initializers)
        domains = {"": self.opset} | {node.domain: 1 for node in self.nodes if node.domain}
        opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
        return helper.make_model(graph, opset_imports=opsets, functions=self.functions, ir_version=10)

    def finish(self, outputs, is_standard=True):
        names = [outputs] if isinstance(outputs, str) else outputs
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        untyped = self.model([onnx.ValueInfoProto(name=name) for name in names])
        results = onnxruntime.InferenceSession(untyped.SerializeToString(), options).run(names, self.feeds)
        model = self.model(
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(result.dtype), [None] * result.ndim)
                for name, result in zip(names, results)
            ]
        )
        if is_standard:
            onnx.checker.check_model(model)

        def pack(message):
            return base64.b64encode(message.SerializeToString()).decode()

        return {
            "name": self.name,
            "model": pack(model),
            "inputs": [pack(numpy_helper.from_array(values)) for values in self.feeds.values()],
            "outputs": [pack(numpy_helper.from_array(result)) for result in results],
        }


def row(what, opset, operator, *operands, **attributes):
    """A case of one node."""
    case = Case(f"{operator} {what}".strip(), opset)
    return case.finish(case(operator, *operands, **attributes))


IMAGE = (1, 2, 5, 4)
CUBE = (2, 3, 4)


def activations():
    yield row("", 20, "Gelu", CUBE)
    yield row("by tanh", 20, "Gelu", CUBE, approximate="tanh")
    yield row("", 18, "Mish", CUBE)
    yield row("", 24, "Swish", CUBE, alpha=1.5)
    yield row("of large numbers", 22, "Softplus", Fed(f32(-100, -20, 0, 19, 21, 100, 1e30)))
    yield row("of large numbers", 22, "Elu", Fed(f32(-100, 0, 100, 1e30)), alpha=0.5)
    yield row("with attributes", 7, "Clip", CUBE, min=-0.5, max=1.0)
    yield row("with only a maximum", 10, "Clip", CUBE, max=1.0)
    yield row("with crossed bounds", 13, "Clip", CUBE, np.float32(1), np.float32(-1))
    yield row("by channel", 9, "PRelu", IMAGE, Weights((2, 1, 1)))
    for operator in "Softmax", "LogSoftmax":
        yield row("by default", 11, operator, CUBE)
        yield row("from the first axis", 7, operator, CUBE, axis=0)
        yield row("by default", 13, operator, CUBE)
    yield row("", 7, "Dropout", CUBE, ratio=0.3)
    yield row("", 22, "Dropout", CUBE, np.float32(0.3), np.bool_(False), outputs=2)


def arithmetic():
    signed = Fed(i64(7, -7, 7, -7, 6, 0, 16777215, 49)), Fed(i64(2, 2, -2, -2, 3, 5, 3, 7))
    yield row("of integers", 14, "Div", *signed)
    yield row("of integers", 13, "Mod", *signed)
    yield row("of integers, as in C", 13, "Mod", *signed, fmod=1)
    yield row("that wraps around", 14, "Add", Fed(np.uint8([200, 3])), Fed(np.uint8([100, 4])))
    yield row("of negative bases", 15, "Pow", Fed(f32(-2, -2, 0, 3)), Fed(f32(3, -2, 0, 0.5)))
    yield row("to a fixed power", 7, "Pow", CUBE, np.float32(2))
    yield row("of three shapes", 8, "Max", CUBE, (3, 1), (4,))
    yield row("to integers", 21, "Cast", Fed(f32(-1.7, -0.2, 0.9, 2.5)), to=TensorProto.INT64)
    yield row("to booleans", 9, "Cast", Fed(f32(-1.7, 0, 0.1)), to=TensorProto.BOOL)
    yield row("of a constant to float16", 21, "Cast", f32(0.1, 2049, 1e-7, 7e4), to=TensorProto.FLOAT16)
    yield row("with broadcasting", 16, "Where", Fed(np.bool_([[1], [0], [1]])), CUBE, np.float32(9))
    yield row("of floats", 19, "Equal", Fed(f32(1, 2, 3)), f32(2))
    yield row("of an empty tensor", 14, "Add", (0, 3), (3,))


def integers():
    def fed(dtype, *values):
        return Fed(np.array(values, dtype))

    huge = Fed(i64(2**53 + 1, -(2**62) - 3, 4099, 2**24 + 1, -7, INT64_MAX))
    other = Fed(i64(2**53, 7, 4099, -3, 2**40 + 1, 2))
    for operator in "Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Equal", "Less", "GreaterOrEqual":
        yield row("of integers past 2^53", 17, operator, huge, other)
    for operator in "Abs", "Neg", "Sign":
        yield row("of integers past 2^53", 17, operator, huge)
    yield row("of integers past 2^53", 17, "Clip", huge, np.int64(-(2**61) - 1), np.int64(2**53 + 2))
    yield row("of integers, from above", 17, "Clip", huge, None, np.int64(2**53))
    yield row("of integers past 2^53", 17, "Where", fed(np.bool_, 1, 0, 1, 1, 0, 1), huge, other)
    yield row("of integers past 2^24", 17, "Pow", Fed(i64(4099, -7, 3, 5)), Fed(i64(4, 11, 0, 1)))
    yield row("of integers by floats", 17, "Pow", Fed(i64(4099, 16, 10)), Fed(f32(2, 0.5, 0.5)))
    yield row("of integers of 32 bits", 17, "Mul", fed(np.int32, 4099, 65537, -46341), fed(np.int32, 4099, 65537, 46341))
    yield row("of integers of 32 bits", 14, "Relu", fed(np.int32, 2**24 + 1, -5))
    unsigned = fed(np.uint64, 2**64 - 1, 2**63 + 5, 3), fed(np.uint64, 2, 2**63, 2**63 + 1)
    for operator in "Div", "Mod", "Max", "Less":
        yield row("of unsigned integers past 2^63", 17, operator, *unsigned)
    yield row("of unsigned integers", 17, "Sub", fed(np.uint32, 1, 2**32 - 1), fed(np.uint32, 2, 1))
    for name in "INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "UINT64", "FLOAT", "BOOL":
        yield row(f"of integers past 2^53 to {name}", 17, "Cast", huge, to=getattr(TensorProto, name))
    yield row("of large floats to integers", 17, "Cast", Fed(f32(3e18, -1e10, 16777218)), to=TensorProto.INT64)

    grid = Fed(i64(2**53 + 1, 2**53, -(2**63), 2**53 + 1, 5, 2**53 + 2).reshape(2, 3))
    for operator in "ReduceMax", "ReduceMin":
        yield row("of integers past 2^53", 18, operator, grid, i64(1))
    for operator in "ArgMax", "ArgMin":
        yield row("of integers that differ only past 24 bits", 13, operator, fed(np.int32, 2**30, 2**30 + 1, 2**30 - 1))
    yield row("of unsigned integers", 18, "ReduceMin", fed(np.uint8, 3, 0, 200))
    primes = Fed(i64(4099, 4111, 4127, -4129, 4133, 2**24 + 1).reshape(3, 2))
    for operator in "ReduceSum", "ReduceProd", "ReduceSumSquare", "ReduceL1":
        yield row("of integers past 2^24", 18, operator, primes, i64(0))
    yield row("of integers past 2^53", 17, "MatMul", primes, Fed(i64(2**31 + 1, 3, -5, 2**31 + 7).reshape(2, 2)))

    yield row("of integers past 2^53", 17, "Transpose", grid)
    yield row("of integers past 2^53", 17, "Slice", grid, i64(-1), i64(-9), i64(1), i64(-2))
    yield row("of integers past 2^53", 17, "Concat", grid, i64(INT64_MAX, 1).reshape(2, 1), grid, axis=1)
    yield row("of integers past 2^53", 17, "Pad", grid, i64(1, 0, 0, 2), np.int64(2**60 + 1))
    yield row("of integers past 2^53", 17, "Tile", grid, i64(2, 2))
    yield row("of integers past 2^53", 17, "Expand", huge, i64(2, 1))
    yield row("of integers past 2^53", 17, "Gather", grid, fed(np.int32, -1, 0, 2), axis=1)
    yield row("of integers of 8 bits", 13, "Resize", fed(np.int8, [-128, 5], [7, 127]), None, f32(2, 1.5))
    yield row("of integers of 8 bits", 12, "MaxPool", fed(np.int8, [[[-128, -5], [-7, -127]]]), kernel_shape=[2, 1])


def masks():
    case = Case("Comparisons that are combined, moved and cast on their way to a select", 17)
    x, y = case.operand(CUBE), case.operand(CUBE)
    mask = case("And", case("Less", x, y), case("Not", case("Cast", case("Relu", x), to=TensorProto.BOOL)))
    moved = case("Transpose", case("Slice", case("Or", mask, Fed(np.bool_([1, 0, 0, 1]))), i64(1), i64(2), i64(0)))
    yield case.finish([case("Where", mask, x, y), moved, case("Cast", moved, to=TensorProto.FLOAT)])

    case = Case("Bytes as the input, as exported from TensorFlow", 13)
    pixels = Fed(case.random.integers(0, 256, (1, 4, 3, 2), np.uint8))
    x = case("Cast", case("Transpose", pixels, perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    yield case.finish(case("Conv", x, Weights((3, 2, 2, 2))))


def windows():
    filters = Weights((4, 1, 2, 3))
    options = dict(group=2, dilations=[2, 1], pads=[1, 0, 2, 1])
    yield row("in groups, dilated", 7, "Conv", IMAGE, filters, Weights((4,)), **options)
    for padding in "SAME_UPPER", "SAME_LOWER", "VALID":
        yield row(padding, 22, "Conv", IMAGE, filters, group=2, strides=[2, 3], auto_pad=padding)
        yield row(padding, 22, "ConvTranspose", (1, 4, 2, 3), filters, strides=[1, 2], auto_pad=padding)
        yield row(padding, 22, "MaxPool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], auto_pad=padding)
        yield row(padding, 22, "AveragePool", IMAGE, kernel_shape=[2, 3], auto_pad=padding, count_include_pad=1)
    yield row("over one axis", 11, "Conv", (2, 2, 7), Weights((3, 2, 3)), Weights((3,)), strides=[2], pads=[1, 2])
    yield row("of an empty batch", 11, "Conv", (0, 1, 3, 3), filters)
    options = dict(group=2, strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2], dilations=[2, 1])
    yield row("with everything", 11, "ConvTranspose", (1, 4, 2, 2), filters, Weights((2,)), **options)
    yield row("SAME, with gaps", 11, "ConvTranspose", (1, 4, 2, 2), filters, strides=[3, 2], auto_pad="SAME_UPPER")
    yield row("to a given shape", 11, "ConvTranspose", (1, 4, 2, 2), filters, strides=[2, 2], output_shape=[3, 4])
    last_window = dict(kernel_shape=[2, 2], strides=[2, 3], pads=[1, 1, 1, 1], ceil_mode=1)
    partial = dict(kernel_shape=[3, 3], strides=[3, 2], pads=[1, 0, 1, 0], ceil_mode=1)
    yield row("whose last window would start in the padding", 22, "MaxPool", IMAGE, **last_window)
    yield row("with ceil_mode", 10, "MaxPool", IMAGE, **partial)
    options = dict(kernel_shape=[2, 2], dilations=[2, 1], pads=[1] * 4)
    yield row("with indices", 12, "MaxPool", (2, 2, 5, 4), outputs=2, **options)
    for counts in 0, 1:
        what = f"count_include_pad {counts}"
        yield row(f"with a dropped window, {what}", 22, "AveragePool", IMAGE, count_include_pad=counts, **last_window)
        yield row(f"with a partial window, {what}", 19, "AveragePool", IMAGE, count_include_pad=counts, **partial)
    yield row("dilated", 19, "AveragePool", IMAGE, kernel_shape=[2, 2], dilations=[3, 2], pads=[1, 1, 0, 0])
    yield row("padded", 7, "AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 1, 1, 1])


def matrices():
    yield row("with a stored, transposed kernel", 7, "Gemm", (2, 3), Weights((4, 3)), Weights((4,)), transB=1, beta=0.5)
    for a, b in [(3,), (3,)], [(4,), (2, 4, 3)], [CUBE, (4,)], [(2, 1, 2, 3), (3, 3, 2)], [(2, 0), (0, 3)]:
        yield row(f"of {list(a)} and {list(b)}", 13, "MatMul", a, b)
    yield row("with weights on the left", 9, "MatMul", Weights((2, 3)), CUBE)


def normalizations():
    def affine(count):
        return Weights((count,)), Weights((count,))

    yield row("spatial", 7, "BatchNormalization", IMAGE, *affine(2), Weights((2,)), Weights((2,), 0.1), spatial=1)
    yield row("of vectors", 15, "BatchNormalization", (3, 4), *affine(4), Weights((4,)), Weights((4,), 0.1))
    yield row("far from zero", 22, "InstanceNormalization", Fed(np.float32([[[100, 101, 103, 99]]])), *affine(1))
    yield row("by channel", 21, "GroupNormalization", (2, 6, 2, 2), *affine(6), num_groups=2)
    yield row("without a bias", 17, "LayerNormalization", CUBE, Weights((3, 4)), axis=1)


def reductions():
    for operator in "ReduceMax", "ReduceMin", "ReduceMean", "ReduceSum", "ReduceProd", "ReduceL2":
        yield row("with axes as an input", 18, operator, CUBE, i64(0, -1), keepdims=0)
        yield row("with axes as an attribute", 11, operator, CUBE, axes=[1])
    for operator in "ReduceMax", "ReduceMin", "ReduceSum", "ReduceProd":
        yield row("over an empty axis", 20, operator, (2, 0, 3), i64(1))
    yield row("beside an empty axis", 18, "ReduceMean", (2, 0, 3), i64(2))
    yield row("over no axes", 18, "ReduceMean", CUBE, i64(), noop_with_empty_axes=1)
    yield row("over all axes", 18, "ReduceMax", CUBE, Fed(i64()), keepdims=0)
    yield row("of booleans", 20, "ReduceMax", Fed(np.bool_([[0, 1], [0, 0]])), i64(1))
    ties = Fed(np.float32([[1, 3, 3], [2, 2, 0]]))
    yield row("among equals", 7, "ArgMax", ties, axis=1)
    yield row("among equals, the last", 13, "ArgMax", ties, axis=1, select_last_index=1, keepdims=0)


def resizes():
    image = (1, 1, 5, 4)
    scales = f32(1, 1, 0.7, 1.6)
    for transform in "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric":
        for mode in "nearest", "linear", "cubic":
            options = dict(mode=mode, coordinate_transformation_mode=transform)
            yield row(f"{mode}, {transform}, by scales", 19, "Resize", image, None, scales, **options)
        options = dict(mode="linear", coordinate_transformation_mode=transform)
        yield row(f"{transform}, to one row", 19, "Resize", image, None, None, i64(1, 1, 1, 7), **options)
    for rounding in "round_prefer_floor", "round_prefer_ceil", "floor", "ceil":
        options = dict(nearest_mode=rounding, coordinate_transformation_mode="asymmetric")
        yield row(f"at ties, {rounding}", 13, "Resize", image, None, f32(1, 1, 2, 0.8), **options)
    options = dict(coordinate_transformation_mode="tf_half_pixel_for_nn")
    yield row("for TensorFlow", 11, "Resize", image, f32(), scales, **options)
    yield row("along axes, by scales", 18, "Resize", image, None, f32(2, 0.5), axes=[3, 2], mode="linear")
    for policy in "stretch", "not_larger", "not_smaller":
        yield row(policy, 18, "Resize", image, None, None, i64(7, 3), axes=[2, 3], keep_aspect_ratio_policy=policy)
    for mode in "linear", "cubic":
        options = dict(mode=mode, antialias=1)
        yield row(f"{mode}, antialiased", 18, "Resize", (1, 1, 7, 8), None, None, i64(1, 1, 3, 5), **options)
    yield row("channels last", 13, "Resize", (1, 3, 2, 3), None, f32(1, 2, 2, 1), mode="linear")
    for mode in "nearest", "linear":
        yield row(mode, 10, "Resize", image, scales, mode=mode)
        yield row(mode, 9, "Upsample", image, f32(1, 1, 1.5, 2), mode=mode)
        yield row(mode, 7, "Upsample", image, scales=[1.0, 1.0, 2.0, 1.5], mode=mode)


def layouts():
    for mode in "DCR", "CRD":
        yield row(mode, 13, "DepthToSpace", (2, 8, 2, 3), blocksize=2, mode=mode)
    yield row("", 7, "SpaceToDepth", (2, 2, 4, 6), blocksize=2)
    yield row("with an attribute", 11, "Split", CUBE, outputs=2, axis=-1, split=[1, 3])
    yield row("unevenly", 18, "Split", (2, 7), outputs=3, axis=1, num_outputs=3)
    yield row("with an attribute", 11, "Squeeze", (1, 3, 1), axes=[-1])
    yield row("of all", 21, "Squeeze", (1, 3, 1))
    yield row("with an attribute", 7, "Unsqueeze", (2, 3), axes=[3, 0])
    yield row("of many, one empty", 13, "Concat", *[(2, size % 3) for size in range(14)], axis=1)
    yield row("of an empty tensor", 21, "Reshape", (0, 6), i64(0, 2, 3))
    yield row("at the end", 9, "Flatten", CUBE, axis=3)


def indexing():
    yield row("with attributes", 7, "Pad", (2, 3), pads=[1, 0, 0, 2], value=1.5)
    for mode in "constant", "reflect", "edge", "wrap":
        yield row(f"{mode}, along axes", 19, "Pad", CUBE, i64(2, 1, 1, 2), None, i64(-1, 1), mode=mode)
    yield row("that crops", 13, "Pad", (3, 4), i64(-1, 1, 1, -2), np.float32(7))
    yield row("with a computed value", 18, "Pad", (2, 2), i64(1, 0, 0, 1), ())
    yield row("with attributes", 9, "Slice", CUBE, starts=[1, -3], ends=[INT64_MAX, -1], axes=[1, 2])
    yield row("backwards to the start", 13, "Slice", CUBE, i64(-1), i64(-INT64_MAX - 1), i64(2), i64(-2))
    yield row("to nothing", 13, "Slice", CUBE, i64(2), i64(1), i64(1))
    yield row("by stored indices", 11, "Gather", CUBE, np.int64([[3, -1], [0, 0]]), axis=2)
    yield row("by one index", 7, "Gather", CUBE, np.int64(1), axis=1)
    yield row("with no repeats", 13, "Tile", (2, 3), i64(2, 0))
    yield row("in both directions", 8, "Expand", (3, 1), i64(2, 1, 4))
    yield row("of floats", 11, "Range", np.float32(0), np.float32(0.3), np.float32(0.1))


def ordinary_graphs():
    for opset in 11, 13, 17:
        case = Case("Shape, Gather and Concat into Resize with an empty roi", opset)
        small, large = case.operand(("2", 1, "2", "3")), case.operand(("2", 1, "5", "4"))

        def size(tensor, axis):
            scalar = case("Gather", case("Shape", tensor), np.int64(axis))
            return case("Unsqueeze", scalar, axes=[0]) if opset < 13 else case("Unsqueeze", scalar, i64(0))

        sizes = case("Concat", size(small, 0), size(small, 1), size(large, 2), size(large, 3), axis=0)
        total = case("Add", case("Resize", small, f32(), f32(), sizes, mode="linear"), large)
        pooled = case("MaxPool", total, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
        yield case.finish(case("Reshape", pooled, case("Concat", size(pooled, 0), i64(-1), axis=0)))

    case = Case("Sizes scaled in float32", 13)
    x = case.operand((1, 1, "10", "3"))
    scaled = case("Mul", case("Cast", case("Shape", x), to=TensorProto.FLOAT), f32(1, 1, 0.7, 1.5))
    yield case.finish(case("Resize", x, None, None, case("Cast", case("Floor", scaled), to=TensorProto.INT64)))

    case = Case("Shape arithmetic past 2^53", 17)
    large = case("Add", case("Mul", case("Shape", ("3", 5)), i64(2**59 + 1)), i64(1))
    moved = case("Gather", case("Concat", large, i64(INT64_MAX, -INT64_MAX), axis=0), i64(3, 1, 2, 0))
    yield case.finish([moved, case("Div", moved, i64(3)), case("Equal", large, i64(3 * 2**59 + 4))])

    case = Case("Large stored integers picked at run time", 17)
    yield case.finish(case("Gather", i64(2**24 + 1, -(2**33) - 1, 5), case("ArgMax", (3, 6), keepdims=0)))

    case = Case("Expand as PyTorch exports it", 13)
    shape = case("Concat", case("Slice", case("Shape", ("3", 2)), i64(0), i64(1)), i64(-1), axis=0)
    ones = case("ConstantOfShape", case("Shape", shape), value=numpy_helper.from_array(i64(1)))
    yield case.finish(case("Expand", (1, 4), case("Where", case("Equal", shape, case("Neg", ones)), ones, shape)))

    case = Case("A grid made from the image's size", 17)
    x = case.operand((1, 1, "3", "4"))
    steps = case("Range", np.int64(0), case("Gather", case("Shape", x), np.int64(3)), np.int64(1))
    yield case.finish(case("Add", x, case("Cast", steps, to=TensorProto.FLOAT)))

    case = Case("Channels last, as exported from TensorFlow", 13)
    x = case("Conv", case("Transpose", ("2", 4, 3, 2), perm=[0, 3, 1, 2]), Weights((3, 2, 2, 2)), Weights((3,)))
    x = case("Reshape", case("Transpose", case("Relu", x), perm=[0, 2, 3, 1]), i64(-1, 18))
    yield case.finish(case("Softmax", case("Add", case("MatMul", x, Weights((18, 3))), Weights((3,)))))

    case = Case("A channel shuffle", 11)
    x = case("Reshape", case("Conv", IMAGE, Weights((6, 2, 3, 3))), i64(1, 2, 3, 3, 2))
    x = case("Reshape", case("Transpose", x, perm=[0, 2, 1, 3, 4]), i64(1, 6, 3, 2))
    yield case.finish(case("Conv", x, Weights((3, 2, 1, 1)), group=3))

    case = Case("Float16 weights behind casts and transposes", 17)
    halves = case.random.uniform(-1, 1, (2, 3, 2, 4)).astype(np.float16)
    stored = case("Constant", value=numpy_helper.from_array(halves))
    filters = case("Transpose", case("Cast", stored, to=TensorProto.FLOAT), perm=[3, 2, 0, 1])
    yield case.finish(case("Conv", IMAGE, filters))

    case = Case("Float16 throughout", 17, np.float16)
    yield case.finish(case("Relu", case("Conv", IMAGE, Weights((2, 2, 1, 1)))))

    case = Case("Outputs that repeat an input or feed other nodes", 17)
    x = case.operand(CUBE)
    y = case("Relu", x)
    yield case.finish([case("Identity", x), y, case("Identity", y), case("Neg", y), case("Constant", value_float=2.0)])


FAMILIES = [
    activations,
    arithmetic,
    integers,
    masks,
    windows,
    matrices,
    normalizations,
    reductions,
    resizes,
    layouts,
    indexing,
    ordinary_graphs,
]

if __name__ == "__main__":
    lines = [json.dumps(case) for family in FAMILIES for case in family()]
    with open("tests/formats/operator-cases.json", "w") as file:
        file.write("[\n" + ",\n".join(lines) + "\n]\n")
    print(f"{len(lines)} cases from ONNX Runtime {onnxruntime.__version__}")
