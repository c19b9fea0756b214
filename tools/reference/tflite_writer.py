"""Writes small TFLite files for tflite_cases.py, and runs them in LiteRT."""

import copy
import io
import zipfile
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

# The position of each linear operator's input and bias, and the axis of its filter's output channels.
LINEAR = {
    "CONV_2D": (0, 2, 0),
    "DEPTHWISE_CONV_2D": (0, 2, 3),
    "FULLY_CONNECTED": (0, 2, 0),
    "TRANSPOSE_CONV": (2, 3, 0),
}
# Their integer kernels need one scale for all operands.
KEEPS_SCALE = """AVERAGE_POOL_2D MAX_POOL_2D RESHAPE SQUEEZE TRANSPOSE CONCATENATION PAD PADV2 STRIDED_SLICE SPLIT PACK
    UNPACK GATHER RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR MAXIMUM SPACE_TO_DEPTH REDUCE_MAX""".split()
FIXED_RANGES = {"LOGISTIC": (0, 1), "SOFTMAX": (0, 1), "TANH": (-1, 1)}


@dataclass(eq=False)
class Tensor:
    name: str
    type: str
    shape: tuple = ()
    data: object = None  # of a constant
    sample: object = None  # of an input, and of a result once it has been computed
    free: tuple = ()
    scale: object = None
    zero: object = 0
    axis: int = 0
    sparsity: object = None


@dataclass
class Operator:
    name: str
    inputs: list
    outputs: list
    options: object
    version: int = 1


def options(kind, **fields):
    table = getattr(schema, f"{kind}OptionsT")()
    for field, value in fields.items():
        assert hasattr(table, field), field
        setattr(table, field, value)
    return table


class Net:
    """Whatever no operator reads is an output."""

    def __init__(self):
        self.random = np.random.default_rng(1)
        self.inputs, self.operators, self.stated_outputs = [], [], None
        self.metadata, self.packed = None, {}
        self.keeps_data_outside = False

    def input(self, *shape, low=-2, high=2, type="float32", free=()):
        return self.given(self.random.uniform(low, high, shape).astype(type), free)

    def given(self, values, free=()):
        self.inputs.append(Tensor(f"in{len(self.inputs)}:0", values.dtype.name, values.shape, sample=values, free=free))
        return self.inputs[-1]

    def constant(self, values, type=None):
        values = np.asarray(values)
        values = values.astype(type or {"f": "float32", "i": "int32", "b": "bool"}[values.dtype.kind])
        return Tensor("arith.constant", values.dtype.name, values.shape, values)

    def weights(self, *shape):
        return self.constant(self.random.normal(0, 1, shape) / np.sqrt(max(np.prod(shape[1:]), 4)))

    def op(self, name, *inputs, options=None, type=None, types=None, version=1):
        inputs = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        kinds = types or [type or inputs[0].type]
        outputs = [Tensor(f"{name}_{len(self.operators)}:{at}", kind) for at, kind in enumerate(kinds)]
        self.operators.append(Operator(name, inputs, outputs, options, version))
        return outputs if types else outputs[0]

    @property
    def outputs(self):
        read = [x for op in self.operators for x in op.inputs]
        return self.stated_outputs or [x for op in self.operators for x in op.outputs if x not in read]

    @property
    def tensors(self):
        return list(dict.fromkeys(self.inputs + [x for op in self.operators for x in op.inputs + op.outputs if x]))

    def add_to(self, model):
        graph, tensors, index = schema.SubGraphT(), self.tensors, len(model.subgraphs)
        model.subgraphs.append(graph)
        graph.tensors = [tensor_table(tensor, model) for tensor in tensors]
        graph.inputs, graph.outputs = ([tensors.index(x) for x in ports] for ports in (self.inputs, self.outputs))
        graph.operators = [operator_table(op, tensors, model) for op in self.operators]
        return index

    def file(self):
        model = schema.ModelT()
        model.version, model.subgraphs, model.buffers, model.operatorCodes = 3, [], [schema.BufferT()], []
        self.add_to(model)
        if self.metadata:
            model.metadata = [schema.MetadataT()]
            model.metadata[0].name, model.metadata[0].buffer = "TFLITE_METADATA", add_buffer(model, self.metadata)
        file = io.BytesIO(with_data_outside(model) if self.keeps_data_outside else packed(model))
        if self.packed:
            with zipfile.ZipFile(file, "a") as archive:
                for name, text in self.packed.items():
                    archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
        return file.getvalue()

    def trace(self):
        """Learns the shape and the values of every result."""
        interpreter = invoke(self.file(), [x.sample for x in self.inputs], keeps_all=True)
        for index, tensor in enumerate(self.tensors):
            if tensor.data is None and tensor not in self.inputs:
                tensor.sample = interpreter.get_tensor(index)
                tensor.shape = tensor.sample.shape
        return self


def invoke(file, inputs, keeps_all=False, kernels=OpResolverType.AUTO):
    if keeps_all:
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        model_content=file, experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=keeps_all
    )
    for port, values in zip(interpreter.get_input_details(), inputs):
        if tuple(port["shape"]) != values.shape:
            interpreter.resize_tensor_input(port["index"], values.shape, strict=True)
    interpreter.allocate_tensors()
    for port, values in zip(interpreter.get_input_details(), inputs):
        interpreter.set_tensor(port["index"], values)
    interpreter.invoke()
    return interpreter


def run(file, inputs, kernels=OpResolverType.AUTO):
    """By default with XNNPACK, as LiteRT's users get it."""
    interpreter = invoke(file, inputs, kernels=kernels)
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def with_data_outside(model):
    """As in files of more than 2 GB."""
    parts = [(buffer, bytes(buffer.data)) for buffer in model.buffers[1:]]
    for buffer, data in parts:
        buffer.data, buffer.offset, buffer.size = None, 2, len(data)
    start, tail = -(-len(packed(model)) // 16) * 16, b""
    for buffer, data in parts:
        buffer.offset = start + len(tail)
        tail += data + bytes(-len(data) % 16)
    return packed(model).ljust(start, b"\0") + tail


def add_buffer(model, data):
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = np.frombuffer(data, np.uint8)
    return len(model.buffers) - 1


def tensor_table(tensor, model):
    table = schema.TensorT()
    table.name, table.type, table.sparsity = (
        tensor.name,
        getattr(schema.TensorType, tensor.type.upper()),
        tensor.sparsity,
    )
    table.shape = [1 if axis in tensor.free else size for axis, size in enumerate(tensor.shape)]
    if tensor.free:
        table.shapeSignature = [-1 if axis in tensor.free else size for axis, size in enumerate(tensor.shape)]
    if tensor.data is not None and tensor.data.size:
        table.buffer = add_buffer(model, tensor.data.tobytes())
    if tensor.scale is not None:
        table.quantization = schema.QuantizationParametersT()
        scales = np.atleast_1d(tensor.scale).astype(np.float32)
        table.quantization.scale, table.quantization.quantizedDimension = scales, tensor.axis
        table.quantization.zeroPoint = np.full(len(scales), tensor.zero, np.int64)
    return table


def operator_table(op, tensors, model):
    code = schema.OperatorCodeT()
    code.builtinCode, code.version = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM), op.version
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.customCode = op.name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
    if vars(code) not in map(vars, model.operatorCodes):
        model.operatorCodes.append(code)
    table = schema.OperatorT()
    table.opcodeIndex = list(map(vars, model.operatorCodes)).index(vars(code))
    table.inputs, table.outputs = ([tensors.index(x) if x else -1 for x in side] for side in (op.inputs, op.outputs))
    if isinstance(op.options, bytes):
        table.customOptions = list(op.options)
    elif isinstance(op.options, Net):
        table.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        table.builtinOptions2 = options("StableHLOComposite", name="block", compositeAttributes=[0, 0, 1, 0, 0, 36, 1])
        table.builtinOptions2.decompositionSubgraphIndex = op.options.add_to(model)
    elif op.options:
        table.builtinOptions = op.options
        table.builtinOptionsType = getattr(schema.BuiltinOptions, type(op.options).__name__[:-1])
    return table


def to_integers(tensor, type, scale, zero=0, axis=0):
    limits = np.iinfo(type)
    steps = np.reshape(scale, [-1 if at == axis else 1 for at in range(len(tensor.shape))]) if np.ndim(scale) else scale
    tensor.type, tensor.scale, tensor.zero, tensor.axis = type, scale, zero, axis
    for field in ("data", "sample"):
        if getattr(tensor, field) is not None:
            integers = np.clip(np.round(getattr(tensor, field) / steps) + zero, limits.min, limits.max)
            setattr(tensor, field, np.asarray(integers).astype(type))


def quantize_range(tensor, type, low, high):
    limits = np.iinfo(type)
    low, high = min(float(low), 0), max(float(high), 0)
    if type == "int16":
        return to_integers(tensor, type, max(-low, high) / limits.max)
    scale = (high - low) / 255
    to_integers(tensor, type, scale, round(limits.min - low / scale))


def quantize_filter(tensor, axis=None, most=127):
    """Symmetrically: for each position along `axis`, or as a whole."""
    others = None if axis is None else tuple(at for at in range(len(tensor.shape)) if at != axis)
    to_integers(tensor, "int8", np.abs(tensor.data).max(others) / most, 0, axis or 0)


def full_integer(net, type):
    """Calibrated on the net's own inputs. With uint8 it has one scale for each filter, as older files do."""
    net = copy.deepcopy(net.trace())
    linear = [op for op in net.operators if op.name in LINEAR]
    weights = [x for op in linear for x in (op.inputs[1], *op.inputs[LINEAR[op.name][1] :]) if x]
    groups = {x: [x] for x in net.tensors if x.type == "float32" and x not in weights}
    for op in net.operators:
        if op.name in KEEPS_SCALE:
            joined = [other for x in op.inputs + op.outputs for other in groups.get(x, [])]
            groups.update({x: list(dict.fromkeys(joined)) for x in joined})
    values = {x: x.sample if x.data is None else x.data for x in groups}
    for tensor, group in groups.items():
        quantize_range(tensor, type, min(values[x].min() for x in group), max(values[x].max() for x in group))
    for op in net.operators:
        if op.name in FIXED_RANGES:
            low, high = FIXED_RANGES[op.name]
            for tensor in groups[op.outputs[0]]:
                tensor.scale = 2**-15 if type == "int16" else (high - low) / 256
                tensor.zero = 0 if type == "int16" else np.iinfo(type).min + round(-low / tensor.scale)
    for op in linear:
        source, bias, axis = LINEAR[op.name]
        kernel = op.inputs[1]
        if type == "uint8":
            quantize_range(kernel, type, kernel.data.min(), kernel.data.max())
        else:
            quantize_filter(kernel, None if op.name == "FULLY_CONNECTED" else axis)
        for tensor in filter(None, op.inputs[bias:]):
            to_integers(tensor, "int64" if type == "int16" else "int32", op.inputs[source].scale * kernel.scale)
    return net


def sparse(tensor, blocks):
    """Keeps only the values, or blocks, that are not zero. `blocks` has the size of a block for some axes."""
    rank, axes = len(tensor.shape), sorted(blocks)
    split = tensor.data.reshape(
        [n for at, size in enumerate(tensor.shape) for n in (size // blocks.get(at, 1), blocks.get(at, 1))]
    )
    tiled = split.transpose([*range(0, 2 * rank, 2), *range(1, 2 * rank, 2)])
    is_kept = tiled.reshape(-1, tiled.shape[rank - 1], np.prod(tiled.shape[rank:])).any(-1)
    levels = [schema.DimensionMetadataT() for _ in range(rank + len(axes))]
    for level, size in zip(levels, [*tiled.shape[:rank], *(blocks[axis] for axis in axes)]):
        level.denseSize = size
    rows = levels[rank - 1]
    rows.format, rows.denseSize = schema.DimensionType.SPARSE_CSR, 0
    rows.arraySegmentsType, rows.arraySegments = schema.SparseIndexVector.Uint16Vector, schema.Uint16VectorT()
    rows.arrayIndicesType, rows.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
    rows.arraySegments.values = [0, *map(int, is_kept.sum(1).cumsum())]
    rows.arrayIndices.values = list(map(int, is_kept.nonzero()[1]))
    tensor.sparsity = schema.SparsityParametersT()
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = list(range(len(levels))), axes
    tensor.sparsity.dimMetadata, tensor.data = levels, tiled.reshape(*is_kept.shape, -1)[is_kept]
    return tensor


def metadata(mean, std, label_files, license="MIT"):
    """`label_files` has a (name, type) or None for each output. The numbers are slots of the metadata's schema."""
    builder = flatbuffers.Builder()

    def table(offsets, small=()):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, byte in small:
            builder.PrependUint8Slot(slot, byte, 0)
        return builder.EndObject()

    def tables(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def output(file):
        return table({6: tables([table({0: builder.CreateString(file[0])}, [(2, file[1])])])} if file else {})

    mean, std = (builder.CreateNumpyVector(np.array(values, np.float32)) for values in (mean, std))
    image = table({4: tables([table({1: table({0: mean, 1: std})}, [(0, 1)])])})
    graph = table({2: tables([image]), 3: tables([output(file) for file in label_files])})
    builder.Finish(table({3: tables([graph]), 5: builder.CreateString(license)}), b"M001")
    return bytes(builder.Output())
