// Graphs, and the passes that the WebGL back end must draw for each: the shader's file, and the defines that tell its
// forms apart. It runs in pages too.
import {
  biasAndRelu,
  conv,
  filterGradient,
  inputGradient,
  inTraining,
  maxPool,
  pooledBlock,
  slice,
  transpose,
} from '../choices.js';

// As in shaders/include/conv_forms.glsl.
const [BLOCKS, DEPTHWISE, SCATTERED, SLIDING] = [0, 1, 2, 3];
const depthwise = { ci: 8, co: 8, groups: 8 };
const concat = (first) => (g) => g.node('concat', [g.input([3, first]), g.input([3, 5])], { axis: 1 });
const reshape = (shape) => (g) => g.node('reshape', [g.apply('exp', g.input([6, 8]))], { shape });

function descend(g) {
  const weights = g.variable([3, 3, 16, 16]);
  g.update(weights, g.apply('sub', weights, filterGradient({})(g)));
  return [];
}

const pooledGradients = (...files) => ['conv', 'max_pool', 'map', ...files, 'map'];

/** By name: the graph, and then each pass as its file, or as [file, defines]. */
export const choices = {
  'four pixels share their fetches': [conv(), ['conv', { FORM: BLOCKS, TARGETS: 4, RUN: 4, TAPS: 3, WRAPS: 0 }]],
  'runs wrap on an odd width': [conv({ size: 15 }), ['conv', { RUN: 4, WRAPS: 1 }]],
  'at stride 2 nothing is shared': [conv({ stride: 2 }), ['conv', { TARGETS: 4, RUN: 1 }]],
  'a pointwise convolution masks nothing': [conv({ kernel: 1, size: 15 }), ['conv', { RUN: 4, PADDED: 0 }]],
  'three input channels take three rows of a block': [conv({ ci: 3 }), ['conv', { LANES: 3 }]],
  'a large image takes eight targets': [conv({ size: 48 }), ['conv', { TARGETS: 8 }]],
  'training takes eight targets': [inTraining(conv()), 'map', ['conv', { TARGETS: 8 }]],
  'groups of whole texels stay in blocks': [conv({ groups: 2 }), ['conv', { FORM: BLOCKS }]],
  'a depthwise convolution goes lane by lane': [conv(depthwise), ['conv', { FORM: DEPTHWISE }]],
  'other groups gather single channels': [conv({ groups: 8 }), ['conv', { FORM: SCATTERED }]],
  'a bias and a ReLU take no pass': [conv({ finish: biasAndRelu }), ['conv', { OPERANDS: 1 }]],

  'an input gradient is a convolution': [inputGradient({}), ['conv', { TRANSPOSED: 1, RUN: 4 }]],
  'a strided input gradient has its own shader': [inputGradient({ stride: 2 }), 'conv_strided_gradient'],
  'a filter gradient is summed in chunks': [
    filterGradient({}),
    ['conv_filter_gradient', { FORM: BLOCKS, DEPTH: 1 }],
    ['map', { CHUNKED: 1 }],
  ],
  'a single input channel slides': [filterGradient({ ci: 1 }), ['conv_filter_gradient', { FORM: SLIDING }], 'map'],
  'a depthwise filter gradient goes lane by lane': [
    filterGradient(depthwise),
    ['conv_filter_gradient', { FORM: DEPTHWISE }],
    'map',
  ],
  'an update adds up the chunks of its gradient, which takes two blocks at a time': [
    descend,
    ['conv_filter_gradient', { DEPTH: 2 }],
    ['map', { CHUNKED: 1, OPERANDS: 1 }],
  ],
  'a filter gradient behind a pool visits only the winners': [
    pooledBlock(),
    ...pooledGradients('conv_pooled_gradient'),
  ],
  'behind a padded pool it visits all pixels': [
    pooledBlock({ pool: { kernel: 2, stride: 2, pad: 1 } }),
    ...pooledGradients(['max_pool_gradient', { OVERLAPS: 0 }], 'conv_filter_gradient'),
  ],

  'a small pool takes a row at a time': [maxPool({ kernel: 3 }), ['max_pool', { TAPS: 3, PADDED: 0 }]],
  'a short product takes one pass': [(g) => g.node('matMul', [g.input([4, 8]), g.input([8, 4])]), 'matmul'],
  'a transpose that keeps the channels copies texels': [transpose([0, 2, 1, 3]), ['strided_copy', { WHOLE_TEXELS: 1 }]],
  'a slice within a texel copies lanes': [slice({ start: 1, step: 1 }), ['strided_copy', { WHOLE_TEXELS: 0 }]],
  'a concatenation between texels copies texels': [concat(4), ['concat', { WHOLE_TEXELS: 1 }]],
  'a concatenation within a texel copies lanes': [concat(3), ['concat', { WHOLE_TEXELS: 0 }]],
  'a reshape of whole texels is free': [reshape([3, 16]), 'map'],
  'a reshape that cuts texels copies': [reshape([8, 6]), 'map', 'reshape'],
};
