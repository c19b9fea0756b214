// DINOv2-small, a vision transformer, as the Dinov2Model of transformers. Nodes have the names of its modules.
//
// Between blocks the tokens are [batch, tokens, 384], the class token first. Around the dense layers they are one
// matrix, [batch * tokens, 384]: with no reshape behind a product, the engine fuses the bias and the GELU into it.
import type { GraphWriter } from '../../graph-writer.js';
import type { Architecture, Size, Weights } from './architecture.js';
import { resizeBicubic } from './bicubic.js';

const PATCH = 14;
const WIDTH = 384;
const HIDDEN_WIDTH = 4 * WIDTH;
const HEADS = 6;
const BLOCKS = 12;
const EPSILON = 1e-6;

const POSITIONS = 'embeddings.position_embeddings';

/** The file has the class token's position, and then those of a square grid of patches. */
function positionsFor(weights: Weights, grid: Size): Float32Array {
  const side = Math.round(Math.sqrt(weights.shapeOf(POSITIONS)[1] - 1)) || 1;
  const stored = weights.take(POSITIONS, [1, 1 + side * side, WIDTH]);
  const positions = new Float32Array((1 + grid[0] * grid[1]) * WIDTH);
  positions.set(stored.subarray(0, WIDTH));
  positions.set(resizeBicubic(stored.subarray(WIDTH), [side, side], grid), WIDTH);
  return positions;
}

function layersOf(graph: GraphWriter, weights: Weights, grid: Size) {
  const tokens = 1 + grid[0] * grid[1];
  const stored = (name: string, shape: number[]) => graph.initializer(name, shape, weights.take(name, shape));
  const affine = (name: string, shape: number[]) => [
    stored(`${name}.weight`, shape),
    stored(`${name}.bias`, [shape[0]]),
  ];

  /** The first size is left to follow from `sizes`. */
  const reshape = (name: string, x: string, ...sizes: number[]) =>
    graph.node('Reshape', name, [x, graph.integers([-1, ...sizes])]);
  const transpose = (name: string, x: string, perm: number[]) => graph.node('Transpose', name, [x], { perm });
  const dense = (name: string, x: string, inputs: number, outputs: number) =>
    graph.node('Gemm', name, [x, ...affine(name, [outputs, inputs])], { transB: 1 });
  const normalise = (name: string, x: string, node = name) =>
    graph.node('LayerNormalization', node, [x, ...affine(name, [WIDTH])], { epsilon: { float: EPSILON } });

  function embed(image: string): string {
    const name = 'embeddings.patch_embeddings';
    const filter = affine(`${name}.projection`, [WIDTH, 3, PATCH, PATCH]);
    const window = { kernel_shape: [PATCH, PATCH], strides: [PATCH, PATCH] };
    const map = graph.node('Conv', `${name}.projection`, [image, ...filter], window);
    const patches = reshape(name, transpose(`${name}.transpose`, map, [0, 2, 3, 1]), tokens - 1, WIDTH);

    const batch = graph.node('Shape', 'embeddings.batch', [image], { end: 1 });
    const shape = graph.node('Concat', 'embeddings.cls_shape', [batch, graph.integers([1, 1])], { axis: 0 });
    const first = graph.node('Expand', 'embeddings.cls_tokens', [stored('embeddings.cls_token', [1, 1, WIDTH]), shape]);
    const all = graph.node('Concat', 'embeddings.tokens', [first, patches], { axis: 1 });
    const positions = graph.initializer(POSITIONS, [1, tokens, WIDTH], positionsFor(weights, grid));
    return graph.node('Add', 'embeddings', [all, positions]);
  }

  function attend(name: string, rows: string): string {
    const project = (part: string) => dense(`${name}.attention.${part}`, rows, WIDTH, WIDTH);
    const byHead = (x: string, perm: number[]) =>
      transpose(`${x}.by_head`, reshape(`${x}.split`, x, tokens, HEADS, WIDTH / HEADS), perm);
    // Scaling the queries is less work than scaling the scores.
    const factor = graph.scalar(1 / Math.sqrt(WIDTH / HEADS));
    const queries = byHead(graph.node('Mul', `${name}.scaled_query`, [project('query'), factor]), [0, 2, 1, 3]);
    const scores = graph.node('MatMul', `${name}.scores`, [queries, byHead(project('key'), [0, 2, 3, 1])]);
    const shares = graph.node('Softmax', `${name}.softmax`, [scores]);
    const mixed = graph.node('MatMul', `${name}.context`, [shares, byHead(project('value'), [0, 2, 1, 3])]);
    const joined = reshape(`${name}.joined`, transpose(`${name}.by_token`, mixed, [0, 2, 1, 3]), WIDTH);
    return dense(`${name}.output.dense`, joined, WIDTH, WIDTH);
  }

  /** Opset 17 has no Gelu. ONNX Runtime recognises this spelling of it. */
  function gelu(name: string, x: string): string {
    const erf = graph.node('Erf', `${name}.erf`, [graph.node('Div', `${name}.div`, [x, graph.scalar(Math.SQRT2)])]);
    const step = graph.node('Add', `${name}.add`, [erf, graph.scalar(1)]);
    return graph.node('Mul', name, [graph.node('Mul', `${name}.mul`, [x, step]), graph.scalar(0.5)]);
  }

  function perceptron(name: string, rows: string): string {
    const hidden = gelu(`${name}.activation`, dense(`${name}.fc1`, rows, WIDTH, HIDDEN_WIDTH));
    return dense(`${name}.fc2`, hidden, HIDDEN_WIDTH, WIDTH);
  }

  function block(name: string, input: string): string {
    function addBranch(half: number, x: string, branch: (rows: string) => string, sum: string): string {
      const [norm, scale] = [`${name}.norm${half}`, `${name}.layer_scale${half}`];
      const rows = branch(reshape(`${norm}.rows`, normalise(norm, x), WIDTH));
      // Behind the last kernel, only its name shows a tensor to be learnt, and "lambda1" does not.
      const factors = graph.initializer(`${scale}.weight`, [WIDTH], weights.take(`${scale}.lambda1`, [WIDTH]));
      const scaled = graph.node('Mul', scale, [rows, factors]);
      return graph.node('Add', sum, [x, reshape(`${scale}.tokens`, scaled, tokens, WIDTH)]);
    }
    const attended = addBranch(1, input, (rows) => attend(`${name}.attention`, rows), `${name}.attended`);
    return addBranch(2, attended, (rows) => perceptron(`${name}.mlp`, rows), name);
  }

  return { tokens, embed, block, normalise };
}

export const dinoV2: Architecture = {
  title: 'DINOv2-small',
  sideStep: PATCH,
  marker: 'encoder.layer.0.layer_scale1.lambda1',
  unused: /^classifier\.|^embeddings\.mask_token$/,
  config: { model_type: 'dinov2', num_attention_heads: HEADS, hidden_act: 'gelu', layer_norm_eps: EPSILON },

  write(graph, image, weights, [height, width]) {
    const { tokens, embed, block, normalise } = layersOf(graph, weights, [height / PATCH, width / PATCH]);
    let x = embed(image);
    for (let index = 0; index < BLOCKS; index++) x = block(`encoder.layer.${index}`, x);
    graph.output(normalise('layernorm', x, 'last_hidden_state'), ['batch', tokens, WIDTH]);
  },
};
