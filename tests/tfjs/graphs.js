// Graphs that between them have TensorFlow's operators. tools/make-tfjs-graph-cases.js stores what TF.js gives for each.

const window = (stride, padding, more) => ({
  strides: [1, stride, stride, 1],
  dilations: [1, 1, 1, 1],
  data_format: 'NHWC',
  padding,
  ...more,
});

/** The result of a convolution, which the importer keeps with its channels first. */
const convolved = (g, x, from = 3, to = 3) => g.op('Conv2D', [x, g.random([1, 1, from, to])], window(1, 'SAME'));

const sizeOf = (g, x, axis) =>
  g.op('StridedSlice', [g.op('Shape', [x]), [axis], [axis + 1], [1]], { shrink_axis_mask: 1 });
const packed = (g, ...items) => g.op('Pack', items, { axis: 0, N: items.length });
const joined = (g, parts, axis) => g.op('ConcatV2', [...parts, axis], { N: parts.length });
const names = (text) => text.split(' ');

function windows(g, x) {
  const fused = (op, filter, steps, extra = [], more = {}) =>
    g.op(
      op,
      [x, g.random(filter), ...extra.map((shape) => g.random(shape))],
      window(2, 'SAME', { fused_ops: steps, num_args: extra.length, ...more }),
    );
  const pool = (op, size, stride, padding) =>
    g.op(op, [x], { ksize: [1, size, size, 1], strides: [1, stride, stride, 1], padding });
  const back = (height, width, padding) => {
    const small = g.op('Conv2D', [x, g.random([3, 3, 3, 2])], window(2, padding));
    return g.op(
      'Conv2DBackpropInput',
      [packed(g, sizeOf(g, x, 0), height, width, 1), g.random([3, 3, 1, 2]), small],
      window(2, padding),
    );
  };
  return [
    g.op('Conv2D', [x, g.random([3, 2, 3, 2])], window(2, 'SAME')),
    g.op('Conv2D', [x, g.random([1, 1, 3, 2])], window(3, 'SAME')),
    g.op('Conv2D', [x, g.random([3, 3, 3, 1])], window(1, 'SAME', { dilations: [1, 2, 2, 1] })),
    g.op('Conv2D', [x, g.random([3, 3, 3, 1])], window(2, 'EXPLICIT', { explicit_paddings: [0, 0, 1, 2, 0, 1, 0, 0] })),
    g.op('DepthwiseConv2dNative', [x, g.random([3, 3, 3, 2])], window(2, 'VALID')),
    ...names('Relu Relu6 Elu Sigmoid').map((name) => fused('_FusedConv2D', [3, 3, 3, 1], ['BiasAdd', name], [[1]])),
    fused('_FusedConv2D', [3, 3, 3, 2], ['BiasAdd', 'LeakyRelu'], [[2]], { leakyrelu_alpha: 0.3 }),
    fused('_FusedConv2D', [3, 3, 3, 2], ['BiasAdd', 'Prelu'], [[2], [1, 1, 2]]),
    fused('FusedDepthwiseConv2dNative', [3, 3, 3, 1], ['NoOp', 'Prelu'], [[3]]),
    pool('MaxPool', 3, 2, 'SAME'),
    pool('AvgPool', 3, 2, 'SAME'),
    pool('AvgPool', 2, 3, 'VALID'),
    back(sizeOf(g, x, 1), sizeOf(g, x, 2), 'SAME'),
    back(sizeOf(g, x, 1), sizeOf(g, x, 2), 'VALID'),
  ];
}

function resizings(g, x) {
  const doubled = g.op('Mul', [g.op('Slice', [g.op('Shape', [x]), [1], [2]]), 2]);
  return names('ResizeBilinear ResizeNearestNeighbor').flatMap((op) =>
    [{}, { align_corners: true }, { half_pixel_centers: true }].flatMap((flags) =>
      [doubled, [3, 7]].map((size) => g.op(op, [x, size], flags)),
    ),
  );
}

function blocks(g, x) {
  const spread = g.op('SpaceToBatchND', [
    x,
    [2, 3],
    [
      [1, 2],
      [1, 1],
    ],
  ]);
  const filtered = g.op('Conv2D', [spread, g.random([2, 1, 3, 4])], window(1, 'VALID'));
  const gathered = g.op('BatchToSpaceND', [
    filtered,
    [2, 3],
    [
      [0, 1],
      [1, 0],
    ],
  ]);
  return [gathered, g.op('DepthToSpace', [gathered], { block_size: 2, data_format: 'NHWC' })];
}

export const GRAPHS = {
  windows: (g) => windows(g, g.input([2, 7, 6, 3])),
  'windows at a free size': (g) => windows(g, g.input([1, 7, 6, 3], [-1, -1, -1, 3])),
  resizing: (g) => resizings(g, g.input([1, 5, 4, 1])),
  'resizing at a free size': (g) => resizings(g, g.input([1, 5, 4, 1], [-1, -1, -1, 1])),
  'blocks of pixels': (g) => blocks(g, g.input([2, 5, 4, 3])),
  'blocks of pixels at a free size': (g) => blocks(g, g.input([1, 5, 4, 3], [-1, -1, -1, 3])),

  'channels first'(g) {
    const [x, filter, bias] = [g.input([2, 3, 5, 4]), g.random([3, 3, 3, 2]), g.random([2])];
    const format = g.isForTfjs ? 'NHWC' : 'NCHW';
    const [strides, ksize] = [
      [2, 1],
      [2, 3],
    ].map((sizes) => (g.isForTfjs ? [1, ...sizes, 1] : [1, 1, ...sizes]));
    const image = g.isForTfjs ? g.op('Transpose', [x, [0, 2, 3, 1]]) : x;
    const sums = g.op('Conv2D', [image, filter], window(1, 'SAME', { strides, data_format: format }));
    const pooled = g.op('MaxPool', [g.op('BiasAdd', [sums, bias], { data_format: format })], {
      ksize,
      strides,
      padding: 'SAME',
      data_format: format,
    });
    return [g.isForTfjs ? g.op('Transpose', [pooled, [0, 3, 1, 2]]) : pooled];
  },

  arithmetic(g) {
    const image = g.input([1, 2, 2, 3]);
    const x = g.op('Mul', [convolved(g, image), g.floats(9)]);
    const positive = g.op('Add', [g.op('Abs', [x]), g.floats(1.5)]);
    const [vector, plane] = [g.random([3], 0.5, 2), g.random([2, 2, 1])];
    const [less, more] = [g.op('Less', [x, image]), g.op('GreaterEqual', [x, vector])];
    const whole = g.op('Cast', [x], { DstT: 'DT_INT32', SrcT: 'DT_FLOAT' });
    return [
      ...names(
        'Ceil Elu Erf Exp Expm1 Floor LogSoftmax Neg Relu Relu6 Round Selu Sigmoid Sign Softmax Softplus Square Tanh',
      ).map((op) => g.op(op, [x])),
      ...names('Log Log1p Reciprocal Rsqrt Sqrt').map((op) => g.op(op, [positive])),
      ...names('AddV2 BiasAdd DivNoNan FloorMod Maximum Minimum Prelu RealDiv SquaredDifference Sub').map((op) =>
        g.op(op, [x, vector]),
      ),
      ...names('FloorDiv FloorMod Equal NotEqual LessEqual Greater').map((op) => g.op(op, [whole, -2])),
      ...names('LogicalAnd LogicalOr').map((op) => g.op(op, [less, g.op('LogicalNot', [more])])),
      g.op('Pow', [positive, plane]),
      g.op('LeakyRelu', [x], { alpha: 0.1 }),
      g.op('AddN', [x, image, positive], { N: 3 }),
      g.op('ClipByValue', [x, g.floats(-1), g.floats(2)]),
      g.op('Select', [less, x, image]),
      g.op('SelectV2', [more, plane, x]),
      g.op('FusedBatchNormV3', [x, vector, g.random([3]), g.random([3]), g.random([3], 0.1, 1)], {
        epsilon: 0.01,
        is_training: false,
      }),
      g.op('LRN', [x], { depth_radius: 1, bias: 1.5, alpha: 0.1, beta: 0.75 }),
    ];
  },

  'reductions and products'(g) {
    const x = convolved(g, g.input([2, 3, 2, 3]));
    const rows = g.op('Reshape', [x, packed(g, sizeOf(g, x, 0), -1)]);
    const signs = g.op('Greater', [x, g.floats(0)]);
    return [
      ...names('Mean Max Min Sum Prod EuclideanNorm').flatMap((op) => [
        g.op(op, [x, [1, 2]]),
        g.op(op, [x, -1], { keep_dims: true }),
      ]),
      g.op('Mean', [x, [2, 1]], { keep_dims: true }),
      ...names('Any All').map((op) => g.op(op, [signs, [2]])),
      ...names('ArgMax ArgMin').map((op) => g.op(op, [x, 3], { output_type: 'DT_INT64' })),
      g.op('MatMul', [rows, g.random([4, 18])], { transpose_b: true }),
      g.op('MatMul', [rows, g.random([2, 3])], { transpose_a: true }),
      g.op('_FusedMatMul', [rows, g.random([18, 3]), g.random([3]), g.random([3])], {
        fused_ops: ['BiasAdd', 'Prelu'],
        num_args: 2,
      }),
      g.op('BatchMatMulV2', [x, x], { adj_y: true }),
    ];
  },

  'shapes and slices'(g) {
    const image = g.input([2, 3, 4, 3]);
    const x = convolved(g, image);
    const strided = (begin, end, strides, masks) => g.op('StridedSlice', [x, begin, end, strides], masks);
    const [halves, parts] = [
      g.op('Split', [2, x], { num_split: 2 }),
      g.op('SplitV', [x, [1, -1], -1], { num_split: 2 }),
    ];
    const margins = [
      [0, 0],
      [2, 1],
      [0, 2],
      [0, 0],
    ];
    const batch = sizeOf(g, x, 0);
    return [
      strided([0, 1, -1, 0], [0, 3, 0, 2], [1, 1, -2, 1], { begin_mask: 1, end_mask: 1 }),
      strided([0, 1], [0, 2], [1, 1], { ellipsis_mask: 1, shrink_axis_mask: 2 }),
      strided([0, 0, 0], [0, 0, 0], [1, 1, -1], { begin_mask: 5, end_mask: 5, new_axis_mask: 2 }),
      strided([-1, 1], [0, 99], [1, 1], { shrink_axis_mask: 1 }),
      g.op('Slice', [x, [0, 1, 2, 0], packed(g, batch, 1, -1, 2)]),
      `${halves}:1`,
      `${parts}:1`,
      `${g.op('Unpack', [x], { axis: 3, num: 3 })}:2`,
      joined(g, [x, image], -1),
      g.op('Pack', [halves, `${halves}:1`], { axis: 2, N: 2 }),
      g.op('Squeeze', [g.op('ExpandDims', [parts, 1])], { squeeze_dims: [-1] }),
      g.op('Transpose', [parts, [2, 0, 3, 1]]),
      g.op('ReverseV2', [halves, [1, 3]]),
      g.op('Tile', [parts, [1, 2, 1, 1]]),
      g.op('Pad', [
        halves,
        [
          [0, 0],
          [0, 0],
          [1, 0],
          [0, 2],
        ],
      ]),
      g.op('PadV2', [parts, margins, g.floats(7)]),
      ...names('REFLECT SYMMETRIC').map((mode) => g.op('MirrorPad', [parts, margins], { mode })),
      g.op('GatherV2', [x, [[2], [0]], 2]),
      g.op('BroadcastTo', [g.random([3]), packed(g, batch, 3)]),
      g.op('Fill', [packed(g, batch, g.op('Rank', [x])), g.floats(2.5)], { T: 'DT_FLOAT' }),
      g.op('Range', [1, g.op('Size', [parts]), 5], { Tidx: 'DT_INT32' }),
      ...names('ZerosLike OnesLike').map((op) => g.op(op, [parts])),
      g.op('OneHot', [g.op('ArgMax', [halves, 3]), 3, g.floats(1), g.floats(0)], { T: 'DT_FLOAT', axis: -1 }),
    ];
  },

  'quantised weights, and a string among them'(g) {
    const x = g.input([2, 2]);
    const stored = (quantization, data, dtype = 'float32') => g.stored({ dtype, shape: [2], quantization }, data);
    g.stored({ dtype: 'string', shape: [2] }, Uint8Array.of(1, 0, 0, 0, 65, 2, 0, 0, 0, 66, 67));
    return [
      g.op('Mul', [x, stored({ dtype: 'uint8', min: -1, scale: 0.01 }, Uint8Array.of(3, 255))]),
      g.op('Mul', [x, stored({ dtype: 'uint16', min: 2, scale: 0.001 }, Uint16Array.of(9, 65535))]),
      g.op('Mul', [x, stored({ dtype: 'float16' }, Uint16Array.of(0x3555, 0xc100))]),
      g.op('Reshape', [x, stored({ dtype: 'uint8', min: -1, scale: 0.0196 }, Uint8Array.of(0, 255), 'int32')]),
    ];
  },

  'searches, and sizes that depend on the data'(g) {
    const x = g.input([2, 6, 4], [2, 6, 4]);
    const best = g.op('TopKV2', [x, 2], { sorted: true });
    const places = g.op('Where', [g.op('Greater', [x, g.floats(0.5)])]);
    const corners = g.op('Abs', [g.op('Reshape', [x, [-1, 2]])]);
    const boxes = joined(g, [corners, g.op('Add', [corners, g.floats(0.5)])], 1);
    const limits = [boxes, g.op('Sum', [corners, 1]), 20, g.floats(0.3), g.floats(0.4)];
    const padded = g.op('NonMaxSuppressionV4', limits, { pad_to_max_output_size: true });
    return [
      best,
      `${best}:1`,
      g.op(
        'GatherV2',
        [
          x,
          [
            [1, 0],
            [5, 5],
          ],
          1,
        ],
        { batch_dims: 1 },
      ),
      g.op('GatherNd', [x, places]),
      g.op('GatherV2', [boxes, g.op('NonMaxSuppressionV3', limits), 0]),
      padded,
      `${padded}:1`,
      `${g.op('NonMaxSuppressionV5', [...limits, g.floats(0)])}:1`,
    ];
  },

  'rarer operators'(g) {
    const x = g.input([2, 4, 5, 2]);
    const boxes = g.floats([
      [0.1, 0.2, 0.8, 0.75],
      [-0.2, 0, 0.65, 1],
    ]);
    const [row, other] = [g.input([2, 3]), g.random([3])];
    const volume = { strides: [1, 1, 2, 1, 1], padding: 'SAME', data_format: 'NDHWC' };
    const sums = g.op('Conv3D', [g.op('ExpandDims', [x, -1]), g.random([2, 3, 2, 1, 2])], {
      ...volume,
      dilations: [1, 1, 1, 1, 1],
    });
    return [
      ...names('Acos Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan').map((op) => g.op(op, [row])),
      ...names('IsNan IsFinite').map((op) => g.op(op, [g.op('Log', [row])])),
      g.op('Atan2', [row, other]),
      g.op('Cumsum', [row, 1], { exclusive: true, reverse: true }),
      g.op('Einsum', [row, g.random([3, 4])], { equation: 'bc,cd->db', N: 2 }),
      g.op('ScatterNd', [[[2], [2]], row, [3, 3]]),
      g.op('TensorScatterUpdate', [g.input([2, 3]), [[1, 2]], g.floats([9])]),
      ...names('bilinear nearest').map((method) =>
        g.op('CropAndResize', [x, boxes, [1, 0], [3, 4]], { method, extrapolation_value: 0.25 }),
      ),
      g.op('MaxPool3D', [sums], { ...volume, ksize: [1, 2, 2, 2, 1] }),
    ];
  },

  'a loop over a free batch, with a TensorArray'(g) {
    const x = g.input([1, 3, 2]);
    const count = sizeOf(g, x, 0);
    const array = () =>
      g.op('TensorArrayV3', [count], {
        dtype: 'DT_FLOAT',
        element_shape: { shape: { dim: [{ size: 3 }, { size: 2 }] } },
      });
    const [source, target, all] = [array(), array(), g.op('Range', [0, count, 1], { Tidx: 'DT_INT32' })];
    const filled = g.op('TensorArrayScatterV3', [source, all, x, `${source}:1`]);
    const [flow] = g.loop(count, [`${target}:1`, target, source, filled], (at, written, to, from, read) => {
      const squared = g.op('Square', [g.op('TensorArrayReadV3', [from, at, read], { dtype: 'DT_FLOAT' })]);
      return [g.op('TensorArrayWriteV3', [to, at, squared, written]), to, from, read];
    });
    return [g.op('TensorArrayGatherV3', [target, all, flow], { dtype: 'DT_FLOAT' })];
  },

  'a loop over time, with a TensorList, and a branch'(g) {
    const [x, lists] = [g.input([2, 3, 2]), { element_dtype: 'DT_FLOAT' }];
    const steps = g.op('TensorListFromTensor', [g.op('Transpose', [x, [1, 0, 2]]), [-1, 2]], lists);
    const start = [g.op('TensorListReserve', [[-1, 2], 3], lists), g.op('Sum', [x, 1]), steps];
    const kernel = g.random([2, 2]);
    const [all, last] = g.loop(3, start, (at, list, state, given) => {
      const next = g.op('Add', [
        g.op('MatMul', [state, kernel]),
        g.op('TensorListGetItem', [given, at, [-1, 2]], lists),
      ]);
      return [g.op('TensorListSetItem', [list, at, next], lists), next, given];
    });
    const fork = g.op('Switch', [last, g.op('Greater', [sizeOf(g, x, 1), 2])]);
    return [
      g.op('TensorListStack', [all, [-1, 2]], { ...lists, num_elements: 3 }),
      g.op('Merge', [g.op('Neg', [fork]), g.op('Exp', [`${fork}:1`])]),
    ];
  },

  'loops and branches as functions'(g) {
    const x = g.input([2, 3]);
    const cond = g.define('goes_on', 2, (count) => [g.op('Less', [count, 3])]);
    const body = g.define('step', 2, (count, value) => [
      g.op('AddV2', [count, 1]),
      g.op('Tanh', [g.op('Mul', [value, g.random([3], 1, 2)])]),
    ]);
    const looped = `${g.op('StatelessWhile', [0, x], { cond, body })}:1`;
    const [negate, square] = names('Neg Square').map((op) => g.define(op, 1, (value) => [g.op(op, [value])]));
    return [
      g.op('StatelessIf', [g.op('Equal', [sizeOf(g, x, 1), 4]), looped], { then_branch: negate, else_branch: square }),
      `${g.op('While', [1, x], { cond, body })}:1`,
      g.op('If', [g.op('Equal', [sizeOf(g, x, 1), 3]), x], { then_branch: negate, else_branch: square }),
      ...names('PartitionedCall StatefulPartitionedCall').map((op) =>
        g.isForTfjs ? g.op('Square', [x]) : g.op(op, [x], { f: square }),
      ),
    ];
  },

  'older names, and operators without effect'(g) {
    const image = g.input([2, 2, 4, 3]);
    const x = convolved(g, image);
    const statistics = [g.random([3]), g.random([3]), g.random([3]), g.random([3], 0.1, 1)];
    const corners = g.op('Abs', [g.op('Reshape', [image, [-1, 2]])]);
    const boxes = joined(g, [corners, g.op('Add', [corners, g.floats(0.5)])], 1);
    const volume = { ksize: [1, 2, 3, 2, 1], strides: [1, 1, 2, 1, 1], padding: 'SAME', data_format: 'NDHWC' };
    return [
      g.op('Acosh', [g.op('Add', [g.op('Abs', [x]), g.floats(1.5)])]),
      g.op('IsInf', [g.op('Log', [g.op('Relu', [image])])]),
      ...names('Div Mod').map((op) => g.op(op, [x, g.floats([0.3, -0.2, 0.7])])),
      g.op('BatchMatMul', [x, x], { adj_x: true }),
      g.op('NonMaxSuppressionV2', [boxes, g.op('Sum', [corners, 1]), 20, g.floats(0.3)]),
      g.op('AvgPool3D', [g.op('ExpandDims', [x, -1])], volume),
      ...names('FusedBatchNorm FusedBatchNormV2').map((op) => g.op(op, [x, ...statistics], { epsilon: 0.01 })),
      g.op('Concat', [3, x, image], { N: 2 }),
      g.op('Gather', [x, [1, 1, 0]]),
      `${g.op('IdentityN', [image, x])}:1`,
      `${g.op('ShapeN', [x, corners], { N: 2 })}:1`,
      ...names('Snapshot StopGradient FakeQuantWithMinMaxVars').map((op) => g.op(op, [x])),
      g.op('Neg', [x, `^${g.op('NoOp')}`]),
      g.op('Add', [x, g.op('PlaceholderWithDefault', [g.floats(2)])]),
    ];
  },

  'operators that TF.js lacks, which it gets spelt out'(g) {
    const x = convolved(g, g.input([2, 2, 4, 3]));
    const [one, large] = [g.floats(1), g.op('Mul', [x, g.floats(9)])];
    const [matrix, bias, none] = [g.random([3, 3]), g.random([3]), g.floats([])];
    const rows = g.op('Reshape', [x, [-1, 3]]);
    const sums = g.op('BiasAdd', [g.op('MatMul', [rows, matrix]), bias]);
    const fused = (step) => g.op('_FusedMatMul', [rows, matrix, bias], { fused_ops: ['BiasAdd', step], num_args: 1 });
    const blocks = g.op('Transpose', [g.op('Reshape', [x, [2, 1, 2, 2, 6]]), [0, 1, 3, 2, 4]]);
    const gate = g.op('Add', [g.op('Erf', [g.op('Mul', [sums, g.floats(Math.SQRT1_2)])]), one]);
    const centred = g.op('Sub', [x, g.op('Mean', [x, [0, 1, 2]])]);
    const variance = g.op('Add', [g.op('Mean', [g.op('Square', [centred]), [0, 1, 2]]), g.floats(0.01)]);
    const either = (own, spelt) => (g.isForTfjs ? spelt : own);
    const lacked = (op, inputs, spelt, attributes) => (g.isForTfjs ? spelt : g.op(op, inputs, attributes));
    return [
      lacked('Softsign', [x], g.op('RealDiv', [x, g.op('Add', [g.op('Abs', [x]), one])])),
      lacked('Inv', [gate], g.op('Reciprocal', [gate])),
      lacked('Rint', [large], g.op('Round', [large])),
      lacked('Erfc', [x], g.op('Sub', [one, g.op('Erf', [x])])),
      lacked('BatchMatMulV3', [x, matrix], g.op('BatchMatMulV2', [x, matrix])),
      lacked('SpaceToDepth', [x], g.op('Reshape', [blocks, [2, 1, 2, 12]]), { block_size: 2 }),
      ...names('CheckNumerics EnsureShape Print').map((op) => lacked(op, [x], x)),
      either(fused('Tanh'), g.op('Tanh', [sums])),
      either(fused('GeluExact'), g.op('Mul', [g.op('Mul', [sums, g.floats(0.5)]), gate])),
      lacked(
        'FusedBatchNormV3',
        [x, bias, bias, none, none],
        g.op('Add', [g.op('Mul', [g.op('Mul', [centred, g.op('Rsqrt', [variance])]), bias]), bias]),
        { epsilon: 0.01, is_training: true },
      ),
    ];
  },

  'lists that grow, and their lengths'(g) {
    const [x, lists] = [g.input([2, 3], [2, 3]), { element_dtype: 'DT_FLOAT' }];
    const list = [x, g.op('Neg', [x])].reduce(
      (shorter, item) => g.op('TensorListPushBack', [shorter, item], lists),
      g.op('EmptyTensorList', [[2, 3], -1], lists),
    );
    const array = g.op('TensorArrayV3', [4], { dtype: 'DT_FLOAT' });
    return [
      g.op('TensorListStack', [list, [2, 3]], { ...lists, num_elements: 2 }),
      g.op('TensorListLength', [list]),
      g.op('TensorArraySizeV3', [array, g.op('TensorArrayWriteV3', [array, 3, x, `${array}:1`])]),
    ];
  },
};
