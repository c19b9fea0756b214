// Divides a graph into the part that training changes and the frozen part before it, whose results can be cached.
import { elementCount } from '../../checks/tensor.js';
import { type GraphNode, isLinear, readsOnlySizes, type Survey } from './survey.js';

/** The frozen part's tensors that are read by the `changing` nodes, or by any node after them. */
export function borderOf({ nodes, varying }: Survey, changing: ReadonlySet<GraphNode>): string[] {
  const moving = new Set<string>();
  const border = new Set<string>();
  /** For a tensor that is computed from sizes: the frozen tensors whose sizes those are. */
  const measured = new Map<string, string[]>();
  for (const node of nodes) {
    const frozen = node.inputs.filter((name) => varying.has(name) && !moving.has(name));
    const sized = node.inputs.flatMap((name) => measured.get(name) ?? []);
    const outputs = node.outputs.filter((name) => name !== '');
    if (changing.has(node) || node.inputs.some((name) => moving.has(name))) {
      for (const name of outputs) moving.add(name);
      for (const name of [...frozen, ...sized]) border.add(name);
    } else if (readsOnlySizes(node) || frozen.length === 0) {
      for (const name of outputs) measured.set(name, [...new Set([...frozen, ...sized])]);
    }
  }
  return [...border];
}

export const valueCount = ({ shapes }: Survey, tensors: readonly string[]): number =>
  tensors.reduce((sum, name) => sum + elementCount(shapes.get(name)!), 0);

/**
 * The last of the nodes that are not yet `changing`, with about `share` of their FLOPs. They start where the border is
 * narrow, which is between two blocks.
 */
export function lastBlocks(survey: Survey, changing: ReadonlySet<GraphNode>, share: number): GraphNode[] {
  const frozen = survey.nodes.filter((node) => !changing.has(node));
  const total = survey.flops(frozen);
  let best = { nodes: [] as GraphNode[], cost: Infinity };
  for (const [start, node] of frozen.entries()) {
    if (!isLinear(node) && !node.opType.endsWith('Normalization')) continue;
    const nodes = frozen.slice(start);
    const border = borderOf(survey, new Set([...changing, ...nodes]));
    if (border.includes(survey.input)) continue;
    // Missing the share by a tenth of all FLOPs counts as much as a border of twice the size.
    const cost = 10 * Math.abs(survey.flops(nodes) / total - share) + Math.log2(valueCount(survey, border));
    if (cost < best.cost) best = { nodes, cost };
  }
  return best.nodes;
}
