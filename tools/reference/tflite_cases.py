"""Writes tests/tflite/cases.json: small TFLite files, and what LiteRT gives for them and for some published ones.

pip install ai-edge-litert pillow
python tools/reference/tflite_cases.py
"""

import base64
import gzip
import json
import os
import struct
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tflite_mediapipe as mediapipe
from flatbuffers import flexbuffers
from PIL import Image
from tflite_writer import (
    Net,
    OpResolverType,
    full_integer,
    metadata,
    options,
    quantize_filter,
    quantize_range,
    run,
    sparse,
)

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / os.environ.get("CONVLET_FIXTURES", "../shared/fixtures")
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
FLOAT, INT = "float32", "int32"
POSTPROCESSOR = "TFLite_Detection_PostProcess"

operators, described = {}, {}


def text(data):
    return base64.b64encode(data).decode()


def stored(values):
    return {"type": values.dtype.name, "shape": values.shape, "data": text(values.tobytes())}


def file_of(net):
    return text(gzip.compress(net.file(), mtime=0))


def record(name, net, expected=None):
    inputs = [x.sample for x in net.inputs]
    outputs = run(net.file(), inputs) if expected is None else expected
    operators[name] = {
        "file": file_of(net),
        "operators": sorted({op.name for op in net.operators}),
        "inputs": {x.name: stored(x.sample) for x in net.inputs},
        "outputs": {x.name: {**stored(y), "isQuantized": x.scale is not None} for x, y in zip(net.outputs, outputs)},
    }


def case(*integer_types):
    """Records the net that a function writes, and its full-integer forms. It may return the expected outputs."""

    def define(write):
        net, name = Net(), write.__name__.replace("_", " ")
        expected = write(net)
        record(name, net.trace() if expected is None else net, expected)
        for type in integer_types:
            record(f"{name}, {type}", full_integer(net, type))

    return define


def window(kind, padding=SAME, strides=(1, 1), activation=0, **more):
    return options(
        kind, padding=padding, strideH=strides[0], strideW=strides[1], fusedActivationFunction=activation, **more
    )


def conv(net, x, shape, **settings):
    return net.op("CONV_2D", x, net.weights(*shape), net.weights(shape[0]), options=window("Conv2D", **settings))


def depthwise(net, x, shape, multiplier=1, **settings):
    settings = window("DepthwiseConv2D", depthMultiplier=multiplier, **settings)
    return net.op("DEPTHWISE_CONV_2D", x, net.weights(*shape), net.weights(shape[3]), options=settings)


def dense(net, x, shape, **settings):
    return net.op(
        "FULLY_CONNECTED", x, net.weights(*shape), net.weights(shape[0]), options=options("FullyConnected", **settings)
    )


def pool(net, name, x, size, **settings):
    return net.op(name, x, options=window("Pool2D", filterHeight=size[0], filterWidth=size[1], **settings))


def softmax(net, x, beta=1.0):
    return net.op("SOFTMAX", x, options=options("Softmax", beta=beta))


def flex(**values):
    return bytes(flexbuffers.Dumps(values))


@case("int8", "uint8", "int16")
def convolutions(net):
    x = net.input(1, 6, 5, 4)
    conv(net, x, (3, 3, 2, 4), strides=(2, 1), activation=RELU6)
    conv(net, x, (2, 2, 2, 4), padding=VALID, dilationHFactor=2, dilationWFactor=3)
    depthwise(net, x, (1, 3, 3, 4), strides=(2, 2), activation=RELU)
    depthwise(net, x, (1, 2, 3, 8), multiplier=2, padding=VALID, dilationHFactor=3, activation=RELU_N1_TO_1)
    dense(net, x, (3, 20), fusedActivationFunction=RELU)
    dense(net, net.input(2, 3, 4), (5, 4), keepNumDims=True)


@case("int8")
def grouped_and_transposed_convolutions(net):
    x = net.input(1, 3, 4, 4)
    conv(net, x, (4, 3, 3, 2))
    for size, kernel, settings in [
        ((6, 8), (3, 3), dict(strides=(2, 2), activation=RELU)),
        ((5, 4), (4, 2), dict(strides=(2, 1))),
        ((7, 8), (3, 2), dict(strides=(2, 2), padding=VALID)),
    ]:
        operands = [1, *size, 2], net.weights(2, *kernel, 4), x, net.weights(2)
        net.op("TRANSPOSE_CONV", *operands, options=window("TransposeConv", **settings), type=FLOAT)


@case()
def other_products(net):
    x = net.input(2, 3, 4)
    net.op("BATCH_MATMUL", x, net.input(5, 4), options=options("BatchMatMul", adjY=True))
    net.op("BATCH_MATMUL", x, net.weights(2, 3, 2), options=options("BatchMatMul", adjX=True))
    net.op("FULLY_CONNECTED", x, net.weights(2, 4), None, options=options("FullyConnected"))
    image = net.input(1, 2, 2, 3)
    net.op(
        "TRANSPOSE_CONV",
        [1, 4, 4, 1],
        net.weights(1, 2, 2, 3),
        image,
        options=window("TransposeConv", strides=(2, 2)),
        type=FLOAT,
    )


@case()
def volumes(net):
    settings = window("Conv3D", strides=(2, 1), strideD=1, dilationWFactor=2, activation=RELU)
    net.op("CONV_3D", net.input(1, 3, 4, 4, 2), net.weights(2, 3, 2, 2, 3), net.weights(3), options=settings)


@case("int8", "uint8")
def pools_and_resizing(net):
    x = net.input(1, 5, 4, 2)
    pool(net, "MAX_POOL_2D", x, (3, 2), strides=(2, 1), activation=RELU)
    pool(net, "AVERAGE_POOL_2D", x, (2, 3), strides=(2, 2))
    pool(net, "AVERAGE_POOL_2D", x, (5, 4), padding=VALID)
    pool(net, "AVERAGE_POOL_2D", x, (5, 4), strides=(3, 3))
    net.op("MEAN", x, [1, 2], options=options("Reducer"))
    for flags in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        for size in ([10, 4], [3, 7]):
            net.op("RESIZE_BILINEAR", x, size, options=options("ResizeBilinear", **flags))
            net.op("RESIZE_NEAREST_NEIGHBOR", x, size, options=options("ResizeNearestNeighbor", **flags))


@case("int8", "uint8")
def arithmetic(net):
    x, y = net.input(1, 2, 3, 4, low=-8, high=8), net.input(3, 1)
    net.op("ADD", x, y, options=options("Add", fusedActivationFunction=RELU6))
    net.op("SUB", y, x, options=options("Sub", fusedActivationFunction=RELU))
    net.op("MUL", x, net.weights(4), options=options("Mul", fusedActivationFunction=RELU_N1_TO_1))
    net.op("PRELU", x, net.weights(1, 1, 4))
    net.op("LEAKY_RELU", x, options=options("LeakyRelu", alpha=0.2))
    net.op("MAXIMUM", x, y)
    softmax(net, x)
    for name in ("RELU", "RELU6", "LOGISTIC", "TANH", "HARD_SWISH"):
        net.op(name, x)


@case()
def functions(net):
    x, y, positive = net.input(2, 5, low=-4, high=4), net.input(5), net.input(2, 5, low=0.1)
    for name in "ABS NEG SIGN FLOOR CEIL EXP SQUARE ELU RELU_0_TO_1 RELU_N1_TO_1 LOG_SOFTMAX ZEROS_LIKE".split():
        net.op(name, x)
    for name in ("LOG", "SQRT", "RSQRT"):
        net.op(name, positive)
    for name in ("MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"):
        net.op(name, x, y)
    net.op("ROUND", net.given(np.float32([-1.5, -0.5, 0.5, 1.5, 2.5, 2.6])))
    net.op("DIV", x, y, options=options("Div", fusedActivationFunction=RELU6))
    net.op("POW", positive, y)
    net.op("ADD_N", x, positive, x)
    softmax(net, x, 0.5)
    for approximate in (False, True):
        net.op("GELU", x, options=options("Gelu", approximate=approximate))
    net.op("L2_NORMALIZATION", x, options=options("L2Norm"))
    net.op("FAKE_QUANT", x, options=options("FakeQuant", min=-1.1, max=3.0, numBits=5))
    image = net.input(1, 3, 2, 5)
    pool(net, "L2_POOL_2D", image, (2, 2), strides=(2, 1))
    net.op(
        "LOCAL_RESPONSE_NORMALIZATION",
        image,
        options=options("LocalResponseNormalization", radius=1, bias=2, alpha=0.3, beta=0.75),
    )


@case()
def angles(net):
    y, x = net.given(np.float32([1, 1, -2, -2, 0, 0, 0, 3, -3])), net.given(np.float32([2, -2, 1, -1, 1, -1, 0, 0, 0]))
    net.op("SIN", y)
    net.op("COS", y)
    net.op("ATAN2", y, x)


@case()
def integers_and_logic(net):
    a, b = net.given(np.int32([[7, -7, 3], [-3, 0, 2]])), net.given(np.int32([2, -2, 3]))
    for name in ("FLOOR_DIV", "FLOOR_MOD"):
        net.op(name, a, b)
    net.op("DIV", a, b, options=options("Div"))
    holds = [
        net.op(name, a, b, type="bool") for name in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split()
    ]
    either = net.op("LOGICAL_OR", holds[0], holds[2])
    net.op("LOGICAL_AND", net.op("LOGICAL_NOT", either), holds[5])
    x = net.input(2, 3, low=-9, high=9)
    net.op("SELECT_V2", either, x, 0.5, type=FLOAT)
    net.op("SELECT", net.given(np.array([False, True])), x, net.weights(2, 3), type=FLOAT)
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        net.op(name, holds[2], [0], options=options("Reducer"))
    for source, type in ((x, INT), (a, FLOAT), (a, "int64"), (a, "bool"), (net.given(np.uint8([0, 200])), FLOAT)):
        net.op("CAST", source, type=type)


@case()
def reductions(net):
    x = net.input(2, 3, 4)
    for name, axes, keeps in [
        ("MEAN", [-1], True),
        ("SUM", [0, 2, 2], False),
        ("REDUCE_MAX", 1, False),
        ("REDUCE_MIN", [0, 1], True),
        ("REDUCE_PROD", [1], False),
    ]:
        net.op(name, x, axes, options=options("Reducer", keepDims=keeps))
    net.op("ARG_MAX", x, -1, options=options("ArgMax", outputType=2), type=INT)
    net.op("ARG_MIN", x, [1], options=options("ArgMin", outputType=4), type="int64")


@case("int8", "uint8")
def layouts(net):
    x = net.input(1, 2, 4, 3)
    net.op("RESHAPE", x, [4, -1])
    net.op("TRANSPOSE", x, [3, 0, 2, 1])
    net.op("SQUEEZE", x, options=options("Squeeze"))
    net.op("CONCATENATION", x, net.input(1, 2, 4, 1), options=options("Concatenation", axis=-1))
    net.op("PAD", x, [[0, 0], [1, 0], [0, 1], [0, 1]])
    net.op("PADV2", x, [[0, 0], [0, 1], [0, 0], [0, 0]], 1.5)
    net.op("SPACE_TO_DEPTH", x, options=options("SpaceToDepth", blockSize=2))
    net.op("SPLIT", 2, x, options=options("Split", numSplits=2), types=[FLOAT] * 2)
    first, second = net.op("UNPACK", x, options=options("Unpack", num=2, axis=1), types=[FLOAT] * 2)
    net.op("PACK", second, first, options=options("Pack", valuesCount=2, axis=-1))
    net.op("GATHER", x, [3, 0], options=options("Gather", axis=2))


@case()
def slices_and_padding(net):
    x = net.input(2, 3, 4)
    for begin, end, strides, masks in [
        ([0, 1, -1], [2, 3, 0], [1, 1, -2], {}),
        ([1, 0, 1], [2, 0, 3], [1, 2, 1], dict(shrinkAxisMask=1, endMask=2, beginMask=4)),
        ([0, 0, 1], [0, 0, 3], [1, 1, 1], dict(newAxisMask=1, ellipsisMask=2)),
        ([0, 1, 1], [1, 2, 2], [1, 1, 1], dict(offset=True)),
    ]:
        net.op("STRIDED_SLICE", x, begin, end, strides, options=options("StridedSlice", **masks))
    net.op("SLICE", x, [1, 0, 1], [1, -1, 2])
    net.op("SPLIT_V", x, [1, -1], -1, options=options("SplitV", numSplits=2), types=[FLOAT] * 2)
    net.op("REVERSE_V2", x, [1])
    net.op("RESHAPE", x, options=options("Reshape", newShape=[6, 4]))
    row = net.input(2, 3)
    net.op(
        "SQUEEZE",
        net.op("EXPAND_DIMS", net.op("EXPAND_DIMS", row, -1), [0]),
        options=options("Squeeze", squeezeDims=[-1]),
    )
    net.op("TILE", row, [2, 1])
    shape = net.op("SHAPE", row, options=options("Shape", outType=2), type=INT)
    net.op("BROADCAST_TO", row, net.op("BROADCAST_ARGS", shape, [2, 1, 1]), version=2)
    net.op("RANK", row, type=INT)
    net.op("FILL", [2, 2], net.input(), type=FLOAT)
    net.op("RANGE", 7, 0, -3)
    net.op("EMBEDDING_LOOKUP", net.given(np.int32([1, 0, 1])), row, type=FLOAT)
    net.op("ONE_HOT", net.given(np.int32([2, -1, 0, 5])), 3, 2.0, -1.0, options=options("OneHot", axis=0), type=FLOAT)
    for mode in (0, 1):
        net.op("MIRROR_PAD", row, [[1, 0], [2, 1]], options=options("MirrorPad", mode=mode))
    net.op("DEPTH_TO_SPACE", net.input(1, 1, 2, 8), options=options("DepthToSpace", blockSize=2))


@case()
def computed_indices(net):
    x, places = net.input(2, 3, 2), net.given(np.int32([[1, 2], [0, 0], [1, 2]]))
    net.op("GATHER_ND", x, places)
    net.op("GATHER", x, net.given(np.int32([[2, 0], [1, 1]])), options=options("Gather", axis=1, batchDims=1))
    net.op("SCATTER_ND", places, net.input(3), [2, 3], type=FLOAT)
    net.op("TOPK_V2", net.input(2, 6), 3, types=[FLOAT, INT])
    net.op("CUMSUM", x, 1, options=options("Cumsum", exclusive=True, reverse=True))
    net.op("WHERE", net.op("GREATER", x, 0.0, type="bool"), type="int64")


@case()
def a_dilated_convolution_as_deeplab_has_it(net):
    blocks = net.op("SPACE_TO_BATCH_ND", net.input(1, 5, 5, 2), [2, 2], [[2, 3], [2, 3]])
    net.op("BATCH_TO_SPACE_ND", depthwise(net, blocks, (1, 3, 3, 2), padding=VALID), [2, 2], [[0, 1], [0, 1]])


@case()
def composites(net):
    block = Net()
    a, b = block.input(2, 3), block.input(2, 3)
    block.op("SUB", dense(block, a, (3, 3)), block.op("TANH", b), options=options("Sub"))
    x = net.input(2, 3)
    first = net.op("STABLEHLO_COMPOSITE", x, net.input(2, 3), options=block.trace())
    net.op("STABLEHLO_COMPOSITE", x, first, options=block)


@case()
def a_free_batch_and_size(net):
    x = net.input(2, 6, 5, 2, free=(0, 1, 2))
    small = conv(net, x, (2, 3, 3, 2), strides=(2, 2))
    shape = net.op("SHAPE", x, options=options("Shape", outType=2), type=INT)
    size = net.op("STRIDED_SLICE", shape, [1], [3], [1], options=options("StridedSlice"))
    net.op("RESIZE_BILINEAR", small, size, options=options("ResizeBilinear", halfPixelCenters=True))
    batch = net.op("STRIDED_SLICE", shape, [0], [1], [1], options=options("StridedSlice", shrinkAxisMask=1))
    net.op("RESHAPE", small, net.op("PACK", batch, -1, options=options("Pack", valuesCount=2)))
    return run(net.file(), [x.sample], OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


@case()
def half_and_sparse_weights_behind_the_flatbuffer(net):
    net.keeps_data_outside = True
    x = net.input(1, 2, 2, 8)
    for type, blocks in [("float16", None), ("float16", {}), (FLOAT, {0: 2}), (FLOAT, {0: 2, 3: 4})]:
        is_kept = net.random.random((2, 1, 1, 2)).repeat(2, 0).repeat(4, 3) < 0.6
        kernel = net.constant(net.weights(4, 1, 1, 8).data * is_kept, type)
        if blocks is not None:
            kernel = net.op("DENSIFY", sparse(kernel, blocks))
        if type != FLOAT:
            kernel = net.op("DEQUANTIZE", kernel, type=FLOAT)
        net.op("CONV_2D", x, kernel, net.weights(4), options=window("Conv2D"))


@case()
def dynamic_range(net):
    # LiteRT rounds the inputs of these operators to 8 bits, which changes no 0 and no 1.
    x = net.given(np.float32(net.random.random((1, 3, 3, 4)) < 0.5))
    conv(net, x, (3, 2, 2, 4))
    depthwise(net, x, (1, 3, 3, 4), activation=RELU)
    for _ in range(3):
        dense(net, x, (4, 36))
    for op, axis, most in zip(net.operators, (0, 3, None, None, None), (127, 127, 127, 127, 7)):
        quantize_filter(op.inputs[1], axis, most)
    mismarked, nibbles = (op.inputs[1] for op in net.operators[3:])
    mismarked.type, nibbles.type = "uint8", "int4"
    pairs = nibbles.data.reshape(-1, 2).view(np.uint8) & 15
    nibbles.data = pairs[:, 0] | pairs[:, 1] << 4


@case()
def changes_of_scale(net):
    signed = net.op("QUANTIZE", net.input(2, 6), type="int8")
    unsigned = net.op("QUANTIZE", signed, type="uint8")
    quantize_range(signed, "int8", -1.5, 1)
    quantize_range(unsigned, "uint8", -1, 3)
    net.op("DEQUANTIZE", signed, type=FLOAT)
    net.op("ARG_MAX", signed, 1, options=options("ArgMax", outputType=2), type=INT)


def random_boxes(net, count):
    return np.concatenate([net.random.uniform(0.3, 0.7, (count, 2)), net.random.uniform(0.2, 0.5, (count, 2))], 1)


@case()
def suppression(net):
    centres, sizes = np.split(random_boxes(net, 12), 2, 1)
    boxes, scores = (
        net.given(np.float32(np.hstack([centres - sizes / 2, centres + sizes / 2]))),
        net.input(12, low=0, high=1),
    )
    net.op("NON_MAX_SUPPRESSION_V4", boxes, scores, 3, 0.4, 0.1, types=[INT, INT])
    net.op("NON_MAX_SUPPRESSION_V5", boxes, scores, 10, 0.3, 0.3, 0.0, types=[INT, FLOAT, INT])


def postprocess(net, boxes, scores, anchors, **changes):
    settings = dict(max_detections=6, max_classes_per_detection=1, num_classes=3, nms_iou_threshold=0.375)
    settings.update(nms_score_threshold=0.25, y_scale=10.0, x_scale=8.0, h_scale=5.0, w_scale=4.0)
    return net.op(POSTPROCESSOR, boxes, scores, anchors, options=flex(**{**settings, **changes}), types=[FLOAT] * 4)


def postprocessor_case(name, columns=4, type=FLOAT, **changes):
    net = Net()
    boxes, scores = net.input(1, 16, 4), net.input(1, 16, columns, low=0, high=1)
    anchors = net.constant(random_boxes(net, 16))
    scores.sample[0, 0] = np.linspace(0.5, 0.75, columns)
    postprocess(net, boxes, scores, anchors, **changes)
    if type != FLOAT:
        for tensor, low, high in ((boxes, -2, 2), (scores, 0, 1), (anchors, 0, 1)):
            quantize_range(tensor, type, low, high)
    *rows, count = run(net.file(), [boxes.sample, scores.sample])
    for values in rows:  # LiteRT leaves the unused rows as they were in its memory
        values[:, int(count[0]) * changes.get("max_classes_per_detection", 1) :] = 0
    record(f"the post-processor {name}", net, [*rows, count])


postprocessor_case("with more boxes than rows", max_detections=3)
postprocessor_case(
    "with a score that equals the threshold", max_detections=20, nms_score_threshold=0.75, nms_iou_threshold=0.875
)
postprocessor_case("with no box above the threshold", nms_score_threshold=2.0)
postprocessor_case(
    "as EfficientDet has it", columns=3, nms_score_threshold=-np.inf, nms_iou_threshold=0.4, max_detections=12
)
postprocessor_case("with two classes for each box", max_classes_per_detection=2, max_detections=12)
postprocessor_case("class by class", use_regular_nms=True, detections_per_class=3)
postprocessor_case(
    "class by class, with rows to spare", use_regular_nms=True, max_detections=30, nms_score_threshold=0.625
)
postprocessor_case("on uint8", type="uint8")


def struct_of(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


@case()
def mediapipe_transposed_convolutions(net):
    x = net.input(1, 2, 4, 3)
    for kernel, padding, size in ((2, 1, (4, 8)), (4, 1, (4, 8)), (3, 2, (5, 9))):
        operands = x, net.weights(2, kernel, kernel, 3), net.weights(2)
        net.op("Convolution2DTransposeBias", *operands, options=struct_of(padding, 2, 2)).shape = (1, *size, 2)
    return run(net.file(), [x.sample])


@case()
def mediapipe_pools(net):
    x = net.given(np.float32(net.random.integers(-4, 0, (1, 4, 5, 2))))
    halving, overlapping = (struct_of(1, 2, 2, size, size, *[0] * 5) for size in (2, 3))
    net.op("MaxUnpooling2D", *net.op("MaxPoolingWithArgmax2D", x, options=halving, types=[FLOAT] * 2), options=halving)
    net.op("MaxPoolingWithArgmax2D", x, options=overlapping, types=[FLOAT] * 2)
    return [
        mediapipe.unpool(*mediapipe.pool_with_positions(x.sample, 2, 2), 2),
        *mediapipe.pool_with_positions(x.sample, 3, 2),
    ]


@case()
def mediapipe_warps(net):
    image, landmarks, points = (
        net.input(1, 6, 7, 2),
        net.input(1, 6, 3, low=1, high=5),
        net.input(1, 6, 7, 2, low=-1.5, high=7),
    )
    size = dict(output_height=4, output_width=5)
    settings = dict(
        size,
        left_rotation_idx=1,
        right_rotation_idx=4,
        subset_idxs=[0, 2, 5],
        target_rotation_radians=0.5,
        scale_x=2.5,
        scale_y=1.5,
    )
    matrix = net.op("Landmarks2TransformMatrix", landmarks, options=flex(**settings), version=2)
    net.op("TransformTensorBilinear", image, matrix, options=flex(**size), version=2)
    net.op("TransformLandmarks", landmarks, matrix, version=2)
    net.op("Resampler", image, points)
    net.stated_outputs = [matrix, *net.outputs]
    expected = mediapipe.crop_matrix(landmarks.sample, settings)
    return [
        expected,
        mediapipe.crop(image.sample, expected, 4, 5),
        mediapipe.transform_landmarks(landmarks.sample, expected),
        mediapipe.resample(image.sample, points.sample),
    ]


# Models of images, with metadata. Each is run on these pixels, normalised and quantised as its metadata say.
SIDE = 16
PIXELS = np.uint8(np.indices((SIDE, SIDE, 3)).T.dot([11, 5, 90]).T % 256)
PIXELS[0, :2] = [[0], [255]]
AXIS_LABELS, VALUE_LABELS = 2, 3
SIGNED, IMAGENET = ([127.5], [127.5]), ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])


def features(net, normalization):
    mean, std = normalization
    x = conv(
        net,
        net.given(np.float32((PIXELS[None] - np.array(mean)) / std)),
        (8, 3, 3, 3),
        strides=(2, 2),
        activation=RELU6,
    )
    inner = depthwise(net, conv(net, x, (16, 1, 1, 8), activation=RELU6), (1, 3, 3, 16), activation=RELU6)
    x = net.op("ADD", x, conv(net, inner, (8, 1, 1, 16)), options=options("Add"))
    return conv(net, x, (16, 3, 3, 8), strides=(2, 2), activation=RELU6)


def describe(name, net):
    outputs = run(net.file(), [net.inputs[0].sample])
    real = [
        y if x.scale is None else np.float32((y.astype(int) - x.zero) * x.scale) for x, y in zip(net.outputs, outputs)
    ]
    described[name] = {"file": file_of(net), "outputs": [stored(y) for y in real]}


def classifier(name, normalization, type=FLOAT, has_metadata=True, ends_in_softmax=True):
    net = Net()
    pooled = pool(net, "AVERAGE_POOL_2D", features(net, normalization), (4, 4), padding=VALID)
    logits = net.op("RESHAPE", conv(net, pooled, (4, 1, 1, 16)), [1, 4])
    net.operators[-2].inputs[1].data *= 4
    if ends_in_softmax:
        softmax(net, logits)
    if has_metadata:
        net.metadata = metadata(*normalization, [("labels.txt", AXIS_LABELS)])
        net.packed = {"readme.txt": "Not the labels.", "labels.txt": "\ufeffcrane\r\nK\xe4fer\r\n\r\ncrane\r\n"}
    describe(name, net.trace() if type == FLOAT else full_integer(net, type))


classifier("float", IMAGENET)
classifier("uint8", SIGNED, "uint8")
classifier("int8", SIGNED, "int8")
classifier("int8 with a mean for each channel", IMAGENET, "int8")
classifier("int8 logits without metadata", ([0], [255]), "int8", has_metadata=False, ends_in_softmax=False)
classifier("int8 of an unusual range without metadata", IMAGENET, "int8", has_metadata=False)


def detector():
    net = Net()
    x = features(net, SIGNED)
    boxes, logits = (net.op("RESHAPE", conv(net, x, (4, 1, 1, 16)), [1, 16, 4]) for _ in range(2))
    anchors = [[(row + 0.5) / 4, (column + 0.5) / 4, 0.2, 0.15] for row, column in np.ndindex(4, 4)]
    boxes, classes, scores, count = postprocess(net, boxes, net.op("LOGISTIC", logits), anchors)
    net.stated_outputs = [scores, boxes, count, classes]  # as TensorFlow 2 orders them
    net.metadata = metadata(*SIGNED, [None, None, None, ("labelmap.txt", VALUE_LABELS)])
    net.packed = {"labelmap.txt": "cup\n???\n???\n"}
    describe("detector", net)


def segmenter():
    net = Net()
    net.op("LOGISTIC", conv(net, features(net, SIGNED), (1, 1, 1, 16)))
    net.metadata, net.packed = metadata(*SIGNED, [("labels.txt", AXIS_LABELS)]), {"labels.txt": "selfie"}
    describe("segmenter", net.trace())


def ultralytics(name, file, write):
    net = Net()
    cells = net.op("RESHAPE", conv(net, features(net, ([0], [255])), (7, 1, 1, 16)), [1, 16, 7])
    cells = net.op("SLICE", cells, [0, 0, 0], [1, 6, 7])
    centres = [[0.2, 0.2], [0.7, 0.2], [0.2, 0.7], [0.7, 0.7], [0.45, 0.45], [0.9, 0.9]]
    rows = net.op("MUL", net.op("LOGISTIC", cells), [0.1, 0.1, 0.4, 0.4, 1, 1, 1], options=options("Mul"))
    net.op("TRANSPOSE", net.op("ADD", rows, np.pad(centres, [(0, 0), (0, 5)]), options=options("Add")), [0, 2, 1])
    facts = {
        "author": "Ultralytics",
        "stride": 32,
        "task": "detect",
        "imgsz": [SIDE, SIDE],
        "names": {0: "cup", 1: "cat's, {toy}", 2: "K\xe4fer"},
    }
    net.packed = {file: write(facts)}
    describe(name, net.trace())


def lacking():
    net = Net()
    x = net.op("RELU", net.op("FlexErf", net.op("UNIQUE", net.input(4), types=[FLOAT, INT])[0]))
    net.op("ADD", net.op("FlexErf", x), x, options=options("Add", fusedActivationFunction=4))
    net.op("CAST", net.op("edgetpu-custom-op", x), type="complex64")
    described["lacking"] = {"file": file_of(net)}


def too_large():
    net = Net()
    kernel = sparse(net.constant(np.eye(2)), {})
    kernel.shape = (2**15, 2**15)
    net.op("ADD", net.input(1), net.op("DENSIFY", kernel), options=options("Add"))
    described["sparse weights of 4 GiB"] = {"file": file_of(net)}
    net = Net()
    net.op("RELU", net.input(1, 2))
    net.metadata, net.packed = metadata(*SIGNED, [("labels.txt", AXIS_LABELS)]), {"labels.txt": "a" * (2**22 + 1)}
    described["labels of 4 MiB"] = {"file": file_of(net)}


detector()
segmenter()
ultralytics("Ultralytics, JSON", "metadata.json", lambda facts: json.dumps(facts, indent=2))
ultralytics("Ultralytics, Python", "temp_meta.txt", str)
lacking()
too_large()


def report_spread(file, inputs, default):
    """How far LiteRT's other kernels are from its default ones on MoveNet, in steps, for docs/tflite.md."""
    for kernels in (OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, OpResolverType.BUILTIN_REF):
        steps = np.round(np.abs(run(file, inputs, kernels)[0] - default) / 0.004097)
        places, scores = steps[..., :2], steps[..., 2]
        print(kernels.name, places[default[..., 2] > 0.5].max(), f"{places.mean():.1f} {scores.mean():.1f}")


def published(path, photo, size, prepare):
    """tests/tflite/cases.js prepares the photo in the same way. Of a large output, a regular sample is kept."""
    pixels = np.asarray(Image.open(FIXTURES / "photos" / photo).convert("RGB"))
    rows, columns = (np.arange(count) * side // count for count, side in zip(size, pixels.shape))
    inputs = [prepare(pixels[rows][:, columns][None])]
    (output,) = run(path.read_bytes(), inputs)
    if "movenet" in str(path):
        report_spread(path.read_bytes(), inputs, output)
    every = 1 if output.size < 2000 else 61 if output.size < 100_000 else 149
    return {**stored(output.ravel()[::every]), "shape": output.shape, "every": every}


SELFIE = ROOT / "node_modules/@mediapipe/selfie_segmentation"
models = {
    "movenet": published(FIXTURES / "models/movenet_int8/model.tflite", "astronaut.png", (192, 192), lambda x: x),
    "yolox": published(
        FIXTURES / "models/yolox_nano/model_fp16.tflite",
        "coffee.png",
        (416, 416),
        lambda x: np.float32(x[..., ::-1].transpose(0, 3, 1, 2)),
    ),
    "selfie": published(
        SELFIE / "selfie_segmentation.tflite", "astronaut.png", (256, 256), lambda x: np.float32(x / 255)
    ),
    "selfie, landscape": published(
        SELFIE / "selfie_segmentation_landscape.tflite", "astronaut.png", (144, 256), lambda x: np.float32(x / 255)
    ),
}

cases = {
    "litert": version("ai-edge-litert"),
    "operators": operators,
    "pixels": stored(PIXELS),
    "described": described,
    "published": models,
}
(ROOT / "tests/tflite/cases.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
