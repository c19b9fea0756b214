// Attention, and the rotation that tells it the positions.
import { ElementType } from '../../engine/module.js';
import type { NodeContext, Operator } from '../node.js';
import { requireFit, requireValid } from '../refusals.js';
import { LARGEST_FLOAT, type Value } from '../value.js';

/** As [batch, heads, positions, size]. With three axes, the last holds as many heads as the attribute says. */
function byHeads(node: NodeContext, input: number, attribute: string): Value {
  const x = node.floats(input);
  if (x.rank === 4) return x;
  const heads = node.integer(attribute);
  requireFit(
    x.rank === 3 && heads > 0 && x.shape[2] % heads === 0,
    `Input ${input} must have four axes, or three with ${heads} heads in the last`,
    x.shape,
  );
  return x.reshape([x.shape[0], x.shape[1], heads, x.shape[2] / heads]).transpose([0, 2, 1, 3]);
}

function joinHeads(x: Value): Value {
  const [batch, heads, positions, size] = x.shape;
  return x.transpose([0, 2, 1, 3]).reshape([batch, positions, heads * size]);
}

/** Adds the node's masks to scores of [batch, heads, queries, keys]. The queries come after `past` keys. */
function masked(node: NodeContext, scores: Value, past: number): Value {
  const [batch, , queries, keys] = scores.shape;
  const biasOf = (isSeen: Value): Value => isSeen.choose(0, node.scalar(-Infinity));
  const biases = [];
  const mask = node.optional(3);
  if (mask) {
    requireFit(
      mask.rank > 0 && mask.shape.at(-1)! <= keys,
      'The mask must not be longer than the keys',
      mask.shape,
      scores.shape,
    );
    const bias = mask.type === ElementType.bool ? biasOf(mask) : mask.cast(scores.type);
    // From opset 24, keys past the end of a mask are hidden. Before, a mask of one key was broadcast.
    biases.push(
      node.opset < 24 && mask.shape.at(-1) === 1
        ? bias
        : bias.pad(mask.rank - 1, 0, keys - mask.shape.at(-1)!, -Infinity),
    );
  }
  if (node.flag('is_causal'))
    biases.push(node.floatTable([queries, keys], ([query, key]) => (key > past + query ? -Infinity : 0)));
  const lengths = node.optional(6);
  if (lengths) biases.push(biasOf(node.iota(keys, lengths.type).less(lengths.reshape([batch, 1, 1, 1]))));
  return biases.length > 0 ? scores.add(node.op('Sum', biases)).reshape(scores.shape) : scores;
}

function lowerAttention(node: NodeContext): Value[] {
  const queries = byHeads(node, 0, 'q_num_heads');
  const [keys, values] = [1, 2].map((input) => {
    const [past, present] = [node.optional(input + 3), byHeads(node, input, 'kv_num_heads')];
    return past ? node.concat([past, present], 2) : present;
  });
  const [batch, heads, count, size] = queries.shape;
  const [, groups, length] = keys.shape;
  requireFit(
    groups > 0 && heads % groups === 0,
    'The heads of the keys must divide those of the queries',
    queries.shape,
    keys.shape,
  );
  // The queries of all heads that share their keys are multiplied together.
  const grouped = (x: Value): Value => x.reshape([batch, groups, (heads / groups) * count, x.shape[3]]);
  const scale = node.number('scale', 1 / Math.sqrt(size));
  const products = grouped(queries.mul(scale))
    .matMul(keys.transpose([0, 1, 3, 2]))
    .reshape([batch, heads, count, length]);
  const biased = masked(node, products, node.optional(4)?.shape[2] ?? 0);
  const cap = node.number('softcap', 0);
  const capped = cap > 0 ? biased.div(cap).apply('Tanh').mul(cap) : biased;
  // As in ONNX Runtime, a query from which all keys are hidden takes their mean, and gives no NaN.
  const mayHideAll = node.optional(3) ?? node.optional(6);
  const weights = (mayHideAll ? capped.clip(-LARGEST_FLOAT, Infinity) : capped).apply('Softmax');
  const y = grouped(weights).matMul(values).reshape([batch, heads, count, values.shape[3]]);
  const shown = [products, biased, capped, weights][node.integer('qk_matmul_output_mode', 0)];
  requireValid(shown, 'qk_matmul_output_mode must be an integer');
  return [node.input(0).rank === 3 ? joinHeads(y) : y, keys, values, shown];
}

function lowerRotaryEmbedding(node: NodeContext): Value {
  const x = byHeads(node, 0, 'num_heads');
  const size = x.shape[3];
  const turned = node.integer('rotary_embedding_dim', 0) || size;
  const positions = node.optional(3);
  const [cos, sin] = [1, 2].map((input) => {
    const table = positions ? node.floats(input, 2).take(positions) : node.floats(input, 3);
    requireFit(
      table.rank === 3 && 2 * table.shape[2] === turned && turned <= size,
      `The tables must have one angle for each pair of ${turned} channels`,
      table.shape,
      x.shape,
    );
    return table.unsqueeze(1);
  });
  const isInterleaved = node.flag('interleaved');
  const [a, b] = isInterleaved
    ? [0, 1].map((first) => x.slice(3, first, turned, 2))
    : x.slice(3, 0, turned).split(3, 2);
  const pairs = [a.mul(cos).sub(b.mul(sin)), a.mul(sin).add(b.mul(cos))];
  const rotated = isInterleaved ? node.stack(pairs, 4).reshape(x.shape.with(3, turned)) : node.concat(pairs, 3);
  const y = node.concat([rotated, x.slice(3, turned, size)], 3);
  return node.input(0).rank === 3 ? joinHeads(y) : y;
}

export const attentionOperators = {
  Attention: {
    inputs: 'vvvvvvv',
    // The softmax is taken in float32, like all else, whatever its precision says.
    attributes: 'is_causal kv_num_heads q_num_heads qk_matmul_output_mode=0|1|2|3 scale softcap softmax_precision',
    lower: lowerAttention,
  },
  RotaryEmbedding: {
    inputs: 'vvvv',
    attributes: 'interleaved num_heads rotary_embedding_dim',
    lower: lowerRotaryEmbedding,
  },
} satisfies Record<string, Operator>;
