// A model's graph for one image size: its nodes with their shapes and costs, and which tensors carry the image.
import type { NetworkFacts } from '../../engine/module.js';
import type { Core } from '../../model/core.js';
import { feedOfSize } from '../../model/feeds.js';

export type Size = readonly [height: number, width: number];

export type GraphNode = NetworkFacts['nodes'][number];

export interface Survey {
  size: Size;
  input: string;
  outputs: string[];
  nodes: GraphNode[];
  /** For a batch of one. */
  shapes: Map<string, number[]>;
  /** The tensors whose values depend on the image's. */
  varying: Set<string>;
  flops(nodes: readonly GraphNode[]): number;
}

export const readsOnlySizes = ({ opType }: GraphNode): boolean => opType === 'Shape' || opType === 'Size';

/** A convolution or matrix product. */
export const isLinear = ({ opType }: GraphNode): boolean =>
  /^(ConvTranspose|(QLinear)?(Conv|MatMul)(Integer)?|Q?Gemm|DynamicQuantizeMatMul|MatMul(IntegerToFloat|NBits))$/.test(
    opType,
  );

/** The tensors whose values depend on those of the `sources`, which are included. */
export function descendants(nodes: readonly GraphNode[], sources: readonly string[]): Set<string> {
  const found = new Set(sources);
  for (const node of nodes) {
    if (readsOnlySizes(node) || !node.inputs.some((name) => found.has(name))) continue;
    for (const name of node.outputs) if (name) found.add(name);
  }
  return found;
}

/** The nodes that are needed to compute the `tensors`. */
export function nodesBehind(nodes: readonly GraphNode[], tensors: readonly string[]): GraphNode[] {
  const needed = new Set(tensors);
  const found: GraphNode[] = [];
  for (const node of [...nodes].reverse()) {
    if (!node.outputs.some((name) => name && needed.has(name))) continue;
    found.push(node);
    for (const name of node.inputs) needed.add(name);
  }
  return found.reverse();
}

export async function surveyGraph(core: Core, size: Size): Promise<Survey> {
  const feed = feedOfSize(core, size);
  const { shapes, flops } = await core.link.ask('analyzeForward', [feed]);
  const outputs = core.facts.outputs.map(({ name }) => name);
  const nodes = nodesBehind(core.facts.nodes, outputs);
  return {
    size,
    input: feed.tensor,
    outputs,
    nodes,
    shapes,
    varying: descendants(nodes, [feed.tensor]),
    flops: (chosen) => chosen.reduce((sum, { name }) => sum + (flops.get(name) ?? 0), 0),
  };
}
