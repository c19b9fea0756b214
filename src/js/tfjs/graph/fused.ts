// The bias and the activation that TF.js's converter fuses into a convolution or a matrix product.
import { activate, elementwise } from '../../translation/arithmetic.js';
import { unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import type { Node, Operator } from './node.js';

const STEPS = new Map<string, (x: Value, node: Node) => Value>([
  // This stands in the place of a bias that there is not.
  ['NoOp', (x) => x],
  ...['Relu', 'Elu', 'Sigmoid', 'Tanh'].map((name) => [name, (x: Value) => elementwise(name, [x])] as const),
  ['Relu6', (x) => activate(x, 'relu6')],
  ['GeluExact', (x) => activate(x, 'gelu')],
  ['Prelu', (x, node) => elementwise('PRelu', [x, node.input(-1)])],
  ['LeakyRelu', (x, node) => elementwise('LeakyRelu', [x], { alpha: { float: node.float('leakyrelu_alpha', 0.2) } })],
]);

/** The names in the node's `fused_ops` that have no translation. */
export const unknownFusedOperators = (node: Node): string[] =>
  node.words('fused_ops').filter((name, at) => !STEPS.has(name) && !(name === 'BiasAdd' && at === 0));

export const withFusedOperators =
  (main: (node: Node, bias?: Value) => Value): Operator =>
  (node) => {
    const names = node.words('fused_ops');
    node.dismiss('epsilon', 'leakyrelu_alpha');
    if (names.includes('Prelu') && node.text('data_format') === 'NCHW') throw unsupported('a fused Prelu in NCHW');
    const hasBias = names[0] === 'BiasAdd';
    return names
      .slice(hasBias ? 1 : 0)
      .reduce((x, name) => STEPS.get(name)!(x, node), main(node, hasBias ? node.input(2) : undefined));
  };
