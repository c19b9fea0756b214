// If, Loop and Scan. Where the path is known, their subgraphs are written into the graph around them, so they fuse and train
// like any other nodes. Otherwise the node is blocked, and ../stages.ts runs it.
import { ElementType, type Port, type SubgraphFacts } from '../../engine/module.js';
import type { Attributes } from '../attributes.js';
import { type HostTensor } from '../host-tensor.js';
import type { NodeContext, Operator } from '../node.js';
import { NeedsValues, requireFit, requireSupported, requireValid } from '../refusals.js';
import { checkedAxis } from '../shapes.js';
import type { Value } from '../value.js';

/** A Loop that would take more nodes than this, with those around and within it, runs one iteration at a time. */
const MOST_UNROLLED_NODES = 10_000;
/** So does every Loop once this many have been written for its graph. */
const MOST_NODES_BEFORE = 30_000;

export function isTrue({ type, data }: HostTensor): boolean {
  requireValid(type === ElementType.bool && data.length === 1, 'A condition must be one boolean');
  return Boolean(data[0]);
}

export const branchOf = (condition: HostTensor): string => (isTrue(condition) ? 'then_branch' : 'else_branch');

export function tripCount(limit: HostTensor | undefined): number {
  requireValid(!limit || limit.data.length === 1, 'The number of iterations must be one number');
  return limit ? Number(limit.data[0]) : Infinity;
}

export function loopBody(attributes: Attributes, carried: number): SubgraphFacts {
  const body = attributes.subgraph('body');
  requireValid(
    body.inputs.length === carried + 2 && body.outputs.length > carried,
    `The body must have ${carried + 2} inputs and at least ${carried + 1} outputs`,
  );
  return body;
}

/** Of the iteration's number, or of the condition. Exporters declare them as scalars or as lists of one. */
export const counterShape = (body: SubgraphFacts, input: number): number[] =>
  body.inputs[input].shape?.length === 1 ? [1] : [];

/** What is scanned from no iterations. As in ONNX Runtime, a size that the file leaves free is 0. */
export function emptyScan({ type, shape }: Port): HostTensor {
  const isFloat = [0, ElementType.float, ElementType.float16, ElementType.double].includes(type);
  const sizes = [0, ...(shape ?? []).map((size) => size ?? 0)];
  return isFloat
    ? { type: ElementType.float, shape: sizes, data: new Float32Array() }
    : { type, shape: sizes, data: new BigInt64Array() };
}

function stacked(node: NodeContext, parts: Value[], declared: Port): Value {
  if (parts.length > 0) return node.stack(parts, 0);
  const { data, shape, type } = emptyScan(declared);
  return node.constant(data, shape, type);
}

function lowerIf(node: NodeContext): Value[] {
  const counts = ['then_branch', 'else_branch'].map((name) => node.subgraph(name).outputs.length);
  requireValid(
    node.source.inputs.length === 1 && counts.every((count) => count === node.source.outputs.length),
    'An If has one input, and as many outputs as each branch',
  );
  if (node.progress.guesses && !node.input(0).isKnown) node.call('else_branch', []);
  return node.call(branchOf(node.knownTensor(0)), []);
}

function lowerLoop(node: NodeContext): Value[] {
  let carried = node.rest(2);
  const { length } = carried;
  const body = loopBody(node, length);
  const trips = tripCount(node.optional(0) && node.knownTensor(0));
  const scanned = body.outputs.slice(1 + length);
  const scans = scanned.map((): Value[] => []);
  let goesOn = node.optional(1) ?? node.filled(counterShape(body, 1), 1, ElementType.bool);
  for (let iteration = 0; iteration < trips && isTrue(node.read(goesOn, 'Its condition')); iteration++) {
    const { nodes, total } = node.progress;
    const isTooLong = nodes + body.nodes.length > MOST_UNROLLED_NODES || total > MOST_NODES_BEFORE;
    if (node.progress.guesses && iteration > 0 && (isTooLong || !goesOn.isKnown)) break;
    if (isTooLong && iteration > 0) throw new NeedsValues('It is too long to write out, so its end');
    const counter = node.constant(BigInt64Array.of(BigInt(iteration)), counterShape(body, 0));
    const outputs = node.call('body', [counter, goesOn, ...carried]);
    goesOn = outputs[0];
    carried = outputs.slice(1, 1 + length);
    scans.forEach((parts, index) => parts.push(outputs[1 + length + index]));
  }
  return [...carried, ...scans.map((parts, index) => stacked(node, parts, scanned[index]))];
}

function lowerScan(node: NodeContext): Value[] {
  requireSupported(node.opset > 8, 'Scan is supported from opset 9');
  const inputs = node.rest(0);
  const stateCount = inputs.length - node.integer('num_scan_inputs');
  const { outputs } = node.subgraph('body');
  requireValid(
    stateCount >= 0 && stateCount < inputs.length && stateCount <= outputs.length,
    'num_scan_inputs must fit the body',
  );
  const inOrder = (parts: Value[], directions: string, index: number): Value[] =>
    node.integers(directions)[index] ? parts.toReversed() : parts;
  const sequences = inputs.slice(stateCount).map((input, index) => {
    const axis = checkedAxis(node.integers('scan_input_axes')[index] ?? 0, input.rank);
    return inOrder(input.unstack(axis), 'scan_input_directions', index);
  });
  const steps = sequences[0].length;
  requireFit(
    sequences.every(({ length }) => length === steps),
    'The scanned inputs must have one length',
    ...inputs.slice(stateCount).map(({ shape }) => shape),
  );
  let state = inputs.slice(0, stateCount);
  const scans = outputs.slice(stateCount).map((): Value[] => []);
  for (let step = 0; step < steps; step++) {
    const results = node.call('body', [...state, ...sequences.map((sequence) => sequence[step])]);
    state = results.slice(0, stateCount);
    scans.forEach((parts, index) => parts.push(results[stateCount + index]));
  }
  const joined = scans.map((parts, index) => {
    const all = stacked(node, inOrder(parts, 'scan_output_directions', index), outputs[stateCount + index]);
    return all.moveAxis(0, checkedAxis(node.integers('scan_output_axes')[index] ?? 0, all.rank));
  });
  return [...state, ...joined];
}

export const controlFlowOperators = {
  If: { inputs: 'hv+', attributes: 'else_branch then_branch', lower: lowerIf },
  Loop: { inputs: 'hhv+', attributes: 'body', lower: lowerLoop },
  Scan: {
    inputs: 'v+',
    attributes: 'body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions',
    lower: lowerScan,
  },
} satisfies Record<string, Operator>;
