"""Writes tests/formats/library-cases.json: small models with rare operators, control flow and local functions, and the
outputs that ONNX Runtime gives for them. They cover what ONNX's own node tests leave out.

Needs numpy, onnx and onnxruntime. Run it from the repository's root.
"""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx_cases import CUBE, IMAGE, Case, Fed, Weights, f32, i64, row

MICROSOFT = "com.microsoft"
VOLUME = (2, 2, 4, 5, 3)
random = np.random.default_rng(0)


def uniform(low, high, *shape):
    return Fed(random.uniform(low, high, shape).astype(np.float32))


def whole(low, high, *shape, dtype=np.int64):
    return random.integers(low, high, shape).astype(dtype)


def element_wise():
    case = Case("Trigonometry near zero and far from it", 22)
    wide = case.operand(Fed(f32(0, 1e-6, -1e-3, 0.24, -0.26, 1, -1.5707964, 3.1415927, 7, -80, 1000.5, -54321)))
    unit = case.operand(Fed(f32(0, 1e-6, -1e-3, 0.24, -0.26, 0.7, -0.999, 1, -1)))
    outputs = [case(name, wide) for name in ("Sin", "Cos", "Atan", "Asinh")]
    outputs += [case(name, unit) for name in ("Tan", "Asin", "Acos", "Atanh")]
    outputs += [case(name, Fed(f32(0, 1e-5, -0.3, 5, -80))) for name in ("Sinh", "Cosh")]
    yield case.finish([*outputs, case("Acosh", Fed(f32(1, 1.001, 2, 1e20))), case("Sin", f32(1, 2e6))])

    case = Case("Tests of single elements", 20)
    x = case.operand(Fed(f32(0, np.inf, -np.inf, np.nan, 3e38)))
    yield case.finish([case("IsNaN", x), case("IsInf", x), case("IsInf", x, detect_positive=0)])
    yield row("over merged axes", 11, "Hardmax", CUBE)
    yield row("", 13, "Shrink", CUBE, bias=0.25, lambd=1.0)

    case = Case("Bitwise operators on negative and wide integers", 18)
    a, b = (case.operand(Fed(whole(-(2**62), 2**62, *shape))) for shape in [(2, 3), (3,)])
    small = case.operand(Fed(whole(-128, 128, 4, dtype=np.int8)))
    outputs = [case(f"Bitwise{name}", a, b) for name in ("And", "Or", "Xor")] + [case("BitwiseNot", a)]
    shifted = case.operand(Fed(whole(2**31, 2**32, 3, dtype=np.uint32)))
    outputs += [case("BitShift", shifted, np.array([0, 5, 31], np.uint32), direction=way) for way in ("LEFT", "RIGHT")]
    yield case.finish([*outputs, case("BitwiseOr", small, np.int8(5))])


def indices():
    yield row("smallest, along a middle axis", 11, "TopK", (2, 9, 3), i64(4), axis=1, largest=0, outputs=2)
    yield row("with ties", 11, "TopK", Fed(whole(0, 4, 3, 40).astype(np.float32)), i64(17), outputs=2)
    yield row("of wide integers", 11, "TopK", Fed(2**60 + whole(-9, 9, 2, 7)), i64(7), outputs=2)
    yield row("by attribute", 9, "TopK", CUBE, k=2, outputs=2)
    yield row("of a part, from the end", 13, "GatherElements", CUBE, Fed(whole(-3, 3, 2, 5, 3)), axis=1)
    yield row("behind a batch", 13, "GatherND", (2, 3, 4, 2), Fed(whole(-3, 3, 2, 5, 2)), batch_dims=1)
    for reduction in ("add", "mul", "min", "max"):
        yield row(f"by {reduction}", 18, "ScatterElements", CUBE, Fed(whole(-4, 4, 2, 2, 6)), (2, 2, 6), axis=2, reduction=reduction)
    yield row("at known places", 16, "ScatterND", CUBE, i64([1, -1], [0, 1]), (2, 4))
    yield row("of integers", 16, "ScatterND", Fed(whole(0, 9, 4, 2)), Fed(i64([3], [0], [3])), Fed(whole(0, 9, 3, 2)), reduction="add")
    yield row("with no updates", 16, "ScatterND", CUBE, Fed(whole(0, 1, 0, 1)), (0, 3, 4))
    yield row("", 9, "Scatter", (3, 3), Fed(i64([1, 0, 2])), (1, 3))
    yield row("with indices outside", 11, "OneHot", Fed(i64([0, -1], [7, -9])), i64(3), f32(-1, 2), axis=1)
    yield row("backwards and exclusive", 14, "CumSum", (2, 7, 3), np.int64(-2), exclusive=1, reverse=1)
    yield row("below a diagonal", 14, "Trilu", CUBE, np.int64(-1), upper=0)
    yield row("", 10, "ReverseSequence", CUBE, Fed(i64(3, 1)), batch_axis=0, time_axis=1)
    yield row("", 18, "CenterCropPad", CUBE, i64(6, 1), axes=[1, -1])
    for equation, *shapes in [
        ("bchw,bnc->bnhw", (2, 3, 2, 2), (2, 4, 3)),
        ("...ij,...jk->...ik", (2, 1, 2, 3), (1, 4, 3, 2)),
        ("ab,bc,cd->da", (2, 3), (3, 4), (4, 2)),
        ("iji,k->kj", (3, 2, 3), (4,)),
        ("ba", (2, 3)),
    ]:
        yield row(equation, 12, "Einsum", *shapes, equation=equation)


def selections():
    case = Case("The best boxes of each class, gathered", 13)
    boxes, scores = case.operand(uniform(0, 1, 2, 40, 4)), case.operand(uniform(0, 1, 2, 3, 40))
    kept = case("NonMaxSuppression", boxes, scores, i64(6), f32(0.3), f32(0.6))
    yield case.finish([kept, case("GatherND", boxes, case("Gather", kept, i64(0, 2), axis=1)), case("Shape", kept)])

    case = Case("No box is good enough", 13)
    boxes, scores = case.operand(uniform(0, 1, 1, 5, 4)), case.operand(uniform(0, 1, 1, 1, 5))
    kept = case("NonMaxSuppression", boxes, scores, i64(6), f32(0.3), f32(2))
    yield case.finish(case("Mul", case("Gather", boxes, case("Gather", kept, np.int64(2), axis=1), axis=1), f32(2)))

    case = Case("A mask picks twice, after a convolution", 13)
    x = case("Conv", IMAGE, Weights((3, 2, 2, 2)))
    picked = case("GatherND", x, case("Transpose", case("NonZero", case("Greater", x, f32(0)))))
    again = case("Compress", picked, case("Less", picked, f32(1)))
    yield case.finish([case("Sqrt", again), case("TopK", again, case("Shape", again), outputs=2)[1], x])

    case = Case("Sizes that are computed from an image", 13)
    x = case.operand(IMAGE)
    count = case("ReduceSum", case("Cast", case("Greater", x, f32(1)), to=TensorProto.INT64), keepdims=0)
    first = case("Slice", case("Reshape", x, i64(-1)), i64(0), case("Unsqueeze", count, i64(0)))
    yield case.finish([case("Range", np.int64(0), count, np.int64(1)), case("Exp", first)])
    yield row("rows", 11, "Unique", Fed(whole(0, 2, 9, 2)), axis=0, outputs=4)


def windows():
    yield row("over three axes", 17, "Conv", VOLUME, Weights((4, 1, 2, 3, 2)), Weights((4,)), group=2, pads=[1, 0, 1, 2, 1, 0], strides=[2, 1, 1], dilations=[2, 1, 1])
    yield row("over three axes", 17, "ConvTranspose", (1, 2, 3, 2, 2), Weights((2, 2, 3, 2, 2)), Weights((2,)), strides=[2, 2, 1], pads=[1, 0, 0, 0, 1, 0], output_padding=[1, 0, 0])
    yield row("over three axes, with indices", 17, "MaxPool", VOLUME, kernel_shape=[3, 2, 2], strides=[2, 2, 1], pads=[1, 0, 0, 1, 1, 0], ceil_mode=1, outputs=2)

    case = Case("Unpooling to an odd size", 17)
    x = case.operand(IMAGE)
    window = dict(kernel_shape=[2, 2], strides=[2, 2])
    yield case.finish(case("MaxUnpool", *case("MaxPool", x, outputs=2, **window), case("Shape", x), **window))
    yield row("past the edge", 18, "LpPool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 0], ceil_mode=1, p=3)
    yield row("", 11, "GlobalLpPool", IMAGE)
    yield row("of zeros too", 17, "LpNormalization", Fed(f32([0, 0], [3, -4])))
    yield row("", 18, "Col2Im", (2, 8, 6), i64(4, 5), i64(2, 2), strides=[2, 2], pads=[1, 0, 0, 1], dilations=[2, 1])
    crop = dict(coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=7.0)
    for mode in ("linear", "nearest"):
        yield row(f"crops, {mode}", 18, "Resize", IMAGE, f32(0, 0, 0.2, -0.2, 1, 1, 1.3, 0.9), None, i64(1, 2, 4, 3), mode=mode, **crop)


def sampling():
    for mode in ("linear", "nearest", "cubic"):
        case = Case(f"GridSample, {mode}, far outside too", 20)
        x, grid = case.operand((2, 2, 3, 4)), case.operand(uniform(-3, 3, 2, 3, 4, 2))
        ways = [(padding, corners) for padding in ("zeros", "border", "reflection") for corners in (0, 1)]
        yield case.finish([case("GridSample", x, grid, mode=mode, padding_mode=p, align_corners=c) for p, c in ways])
    yield row("", 20, "AffineGrid", (2, 2, 3), i64(2, 1, 3, 4))
    boxes = f32([1, 0.5, 7, 9], [-3, -2, 2, 3], [2, 2, 2.5, 2.2], [0, 0, 20, 6])
    for ratio in (0, 2):
        bins = dict(output_height=2, output_width=3, sampling_ratio=ratio, spatial_scale=0.5)
        for opset in (10, 16):
            yield row(f"with ratio {ratio}", opset, "RoiAlign", (2, 2, 5, 4), Fed(boxes), Fed(i64(1, 0, 1, 0)), **bins)


def sequences():
    def layer(what, operator, gates, directions, *rest, outputs=2, **attributes):
        weights = [Weights((directions, 2 * gates, 3)), Weights((directions, 2 * gates, 2)), Weights((directions, 4 * gates))]
        return row(what, 14, operator, (4, 3, 3), *weights, *rest, outputs=outputs, hidden_size=2, **attributes)

    lengths, both = Fed(np.array([4, 1, 3], np.int32)), dict(direction="bidirectional")
    yield layer("both ways, with everything", "LSTM", 4, 2, lengths, (2, 3, 2), (2, 3, 2), Weights((2, 6)), outputs=3, **both)
    yield layer("clipped and coupled", "LSTM", 4, 1, outputs=3, clip=0.4, input_forget=1)
    hard = dict(activations=["HardSigmoid", "LeakyRelu", "Softsign"], activation_alpha=[0.3, 0.1], activation_beta=[0.4])
    yield layer("backwards, with other activations", "LSTM", 4, 1, direction="reverse", **hard)
    yield layer("both ways", "GRU", 3, 2, lengths, (2, 3, 2), clip=1.5, **both)
    yield layer("linear before the reset", "GRU", 3, 1, linear_before_reset=1)
    yield layer("both ways", "RNN", 1, 2, lengths, activations=["Relu", "Tanh"], **both)
    yield row("with shared heads", 23, "Attention", (1, 3, 8), (1, 3, 4), (1, 3, 6), q_num_heads=4, kv_num_heads=2, is_causal=1)
    hiding = Fed(np.array([[True, False], [False, False]]))
    yield row("with a query that sees no key", 23, "Attention", (1, 1, 2, 3), (1, 1, 2, 3), (1, 1, 2, 3), hiding)
    yield row("", 23, "RMSNormalization", CUBE, Weights((4,)))
    yield row("", 23, "RotaryEmbedding", (1, 2, 3, 6), Weights((5, 2)), Weights((5, 2)), Fed(i64([4, 0, 2])), interleaved=1, rotary_embedding_dim=4)
    yield row("", 13, "SoftmaxCrossEntropyLoss", CUBE, Fed(i64([0, 255, 2, 1], [2, 2, 255, 0])), Weights((3,), 0), ignore_index=255, outputs=2)


def fused():
    def microsoft(what, operator, *operands, **attributes):
        return row(what, 17, operator, *operands, domain=MICROSOFT, **attributes)

    convolution = [IMAGE, Weights((3, 2, 2, 2)), Weights((3,))]
    yield microsoft("with a sum", "FusedConv", *convolution, (1, 3, 4, 3), activation="Relu")
    for activation, parameters in [("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.3, 0.4]), ("LeakyRelu", [0.1])]:
        yield microsoft(activation, "FusedConv", *convolution, activation=activation, activation_params=parameters, strides=[2, 1])
    yield microsoft("", "FusedGemm", (2, 3), Weights((4, 3)), Weights((4,)), transB=1, activation="LeakyRelu", activation_alpha=0.2)
    yield microsoft("transposed", "FusedMatMul", (2, 4, 3), (2, 5, 4), transA=1, transB=1, alpha=0.5)
    yield microsoft("with batches moved", "FusedMatMul", (3, 2, 4), (5, 2, 4), transBatchA=1, transBatchB=1, transB=1)
    yield microsoft("", "Gelu", CUBE)
    yield microsoft("", "QuickGelu", CUBE)
    yield microsoft("", "BiasGelu", CUBE, Weights((4,)))
    yield microsoft("", "FastGelu", CUBE, Weights((4,)))
    yield microsoft("", "SkipLayerNormalization", CUBE, CUBE, Weights((4,)), Weights((4,)), Weights((4,)))
    case = Case("SimplifiedLayerNormalization", 17)
    yield case.finish(case("SimplifiedLayerNormalization", CUBE, Weights((4,)), axis=-1), is_standard=False)


def subgraph(case, write, *inputs):
    """The nodes and stored tensors that `write` adds to the case. Each of `inputs` is a type and a shape."""
    outer = case.nodes, case.initializers
    case.nodes, case.initializers = [], []
    declared = [helper.make_tensor_value_info(case.new_name(), *given) for given in inputs]
    outputs = [onnx.ValueInfoProto(name=name) for name in write(*(value.name for value in declared))]
    graph = helper.make_graph(case.nodes, "inner", declared, outputs, case.initializers)
    case.nodes, case.initializers = outer
    return graph


COUNTER = [(TensorProto.INT64, []), (TensorProto.BOOL, [])]
FLOATS = (TensorProto.FLOAT, None)


def branch(case, condition, if_true, if_false):
    return case("If", condition, then_branch=subgraph(case, if_true), else_branch=subgraph(case, if_false))


def control_flow():
    for what, threshold in [("true", -99), ("false", 99)]:
        case = Case(f"If on the data, {what}, with branches of different shapes", 17)
        x, shared = case("Relu", IMAGE), case.operand(Weights((3, 2, 2, 2)))
        condition = case("Greater", case("ReduceSum", x), f32(threshold))
        y = branch(case, condition, lambda: [case("Conv", x, shared)], lambda: [case("Conv", x, Weights((1, 2, 1, 1)))])
        yield case.finish(case("Tanh", y))

    case = Case("If on a shape, whose other branch would fail", 17)
    x = case.operand(("2", 3))
    is_single = case("Equal", case("Shape", x, end=1), i64(1))
    yield case.finish(branch(case, is_single, lambda: [case("Squeeze", x, i64(0))], lambda: [case("Neg", x)]))

    for what, trips in [("a known number of times", np.int64(3)), ("as often as an input says", Fed(np.array(4))), ("never", Fed(np.array(0)))]:
        case = Case(f"Loop {what}", 17)
        x, kernel = case.operand((2, 3)), case.operand(Weights((3, 3)))

        def step(i, goes_on, h):
            h = case("Tanh", case("Add", case("MatMul", h, kernel), case("Mul", x, case("Cast", i, to=TensorProto.FLOAT))))
            return [case("Identity", goes_on), h, case("Mul", h, Weights((3,)))]

        body = subgraph(case, step, *COUNTER, (TensorProto.FLOAT, [2, 3]))
        body.output[2].CopyFrom(helper.make_tensor_value_info(body.output[2].name, TensorProto.FLOAT, [2, 3]))
        yield case.finish(case("Loop", trips, np.array(True), x, body=body, outputs=2))

    case = Case("Loop until the data say so, while a tensor grows", 17)

    def grow(_i, _goes_on, h):
        h = case("Concat", h, case("Mul", case("ReduceMax", h), f32(1.5)), axis=0)
        return [case("Less", case("ReduceSum", h, keepdims=0), np.float32(30)), h]

    yield case.finish(case("Loop", None, np.array(True), Fed(f32(1, 0.5)), body=subgraph(case, grow, *COUNTER, FLOATS)))

    case = Case("Loop with an If and a NonZero inside, and weights from every level", 17)
    x, outermost = case.operand((6,)), case.operand(Weights((6,)))

    def choose(i, goes_on, h):
        middle = case.operand(Weights((6,)))
        count = case("Cast", case("Size", case("NonZero", case("Greater", h, f32(0)))), to=TensorProto.FLOAT)
        is_many = case("Greater", count, np.float32(2))
        y = branch(case, is_many, lambda: [case("Sub", case("Mul", h, outermost), f32(1))], lambda: [case("Add", middle, x)])
        head = case("Slice", y, i64(0), case("Unsqueeze", case("Add", i, np.int64(1)), i64(0)))
        return [case("Identity", goes_on), y, count, case("ReduceSum", head)]

    yield case.finish(case("Loop", np.int64(5), np.array(True), x, body=subgraph(case, choose, *COUNTER, FLOATS), outputs=3))

    case = Case("Loop that is too long to write out", 17)
    count_up = subgraph(case, lambda i, goes_on, total: [case("Identity", goes_on), case("Add", total, i)], *COUNTER, COUNTER[0])
    yield case.finish(case("Loop", np.int64(2600), np.array(True), Fed(np.array(5)), body=count_up))

    case = Case("Scan backwards along another axis", 17)
    body = subgraph(case, lambda total, x: [case("Add", total, x), case("Mul", total, x)], FLOATS, FLOATS)
    ways = dict(scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[2], scan_output_directions=[1])
    yield case.finish(case("Scan", (2, 4), CUBE, body=body, num_scan_inputs=1, outputs=2, **ways))


def functions():
    def parsed(text):
        return onnx.parser.parse_function(f'<domain: "local", opset_import: ["": 17, "local": 1]> {text}')

    case = Case("Functions that call functions, with attributes, defaults and an input left out", 17)
    case.functions = [
        parsed("Leaky <slope: float = 0.3> (x, low) => (y) { t = LeakyRelu <alpha: float = @slope> (x)  y = Clip(t, low) }"),
        parsed("Twice <slope> (x) => (y, t) { t = local.Leaky <slope: float = @slope> (x)  u = Neg(t)  y = local.Leaky(u) }"),
        parsed(
            """Choose (x, t) => (y) { c = Greater(x, t)
                y = If (c) <then_branch = a () => (float[1] u) { u = local.Leaky(x, t) }, else_branch = b () => (float[1] u) { u = Neg(t) }> }"""
        ),
    ]
    x = case.operand(CUBE)
    outputs = [*case("Twice", x, domain="local", slope=0.1, outputs=2), *case("Twice", x, domain="local", outputs=2)]
    outputs += [case("Leaky", x, np.float32(-0.1), domain="local")]
    yield case.finish(outputs + [case("Choose", Fed(f32(value)), f32(-2), domain="local") for value in (-1, -3)])


FAMILIES = [element_wise, indices, selections, windows, sampling, sequences, fused, control_flow, functions]

if __name__ == "__main__":
    lines = [json.dumps(case) for family in FAMILIES for case in family()]
    with open("tests/formats/library-cases.json", "w") as file:
        file.write("[\n" + ",\n".join(lines) + "\n]\n")
    print(f"{len(lines)} cases")
