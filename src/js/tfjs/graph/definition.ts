// TensorFlow's GraphDef, as TF.js writes it in JSON: nodes, the references between them, and functions.
import { anything, type Check, describe, list, plainObject, record, string } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { ConvletError } from '../../errors.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Size } from '../../translation/graph.js';

const MAX_NODES = 100_000;

/** One output of a node. Inside a function it may also be an argument. */
export interface Reference {
  node: string;
  index: number;
}

export interface NodeDef {
  name: string;
  op: string;
  inputs: Reference[];
  /** The nodes that must run before it. */
  controls: string[];
  attributes: Record<string, Record<string, unknown>>;
}

/** The main graph or a function. */
export interface Body {
  nodes: Map<string, NodeDef>;
  parameters: string[];
  results: Reference[];
}

/** A function refers to an output by its name. These are not their node's first. */
const LATER_OUTPUTS = new Map([
  ['indices', 1],
  ['selected_scores', 1],
  ['output_true', 1],
  ['flow', 1],
]);

/** "node", "node:1", or in a function "node:name:0". */
export function referenceOf(text: string): Reference {
  const [node, ...rest] = text.split(':');
  const index = Number(rest.at(-1) ?? 0) + (rest.length === 2 ? (LATER_OUTPUTS.get(rest[0]) ?? 0) : 0);
  // This one is the last of two or of three.
  return { node, index: rest[0] === 'valid_outputs' ? -1 : index };
}

const nodeDef: Check<NodeDef> = (value, where) => {
  const { name, op, input = [], attr } = plainObject(value, where);
  const inputs = list(string)(input, `${where}.input`);
  return {
    name: string(name, `${where}.name`),
    op: string(op, `${where}.op`),
    inputs: inputs.filter((text) => !text.startsWith('^')).map(referenceOf),
    controls: inputs.filter((text) => text.startsWith('^')).map((text) => text.slice(1)),
    attributes: record(plainObject)(attr ?? {}, `${where}.attr`),
  };
};

export function nodesOf(value: unknown, where: string): Map<string, NodeDef> {
  if (Array.isArray(value) && value.length > MAX_NODES) {
    throw new ConvletError('LIMIT_EXCEEDED', `The graph has ${value.length} nodes, and the limit is ${MAX_NODES}.`);
  }
  const nodes = new Map<string, NodeDef>();
  for (const node of list(nodeDef)(value, where)) {
    if (nodes.has(node.name)) throw invalid(`Two nodes are named ${describe(node.name)}.`);
    nodes.set(node.name, node);
  }
  return nodes;
}

const argumentNames = list((value, where) => string(plainObject(value, where).name, `${where}.name`));

/** By name. */
export function functionsOf(library: unknown): Map<string, Body> {
  const functions = list(plainObject)(plainObject(library ?? {}, 'library').function ?? [], 'library.function');
  return new Map(
    functions.map(({ signature, nodeDef = [], ret = {} }) => {
      const { name, inputArg = [], outputArg = [] } = plainObject(signature, "A function's signature");
      const returned = plainObject(ret, "A function's ret");
      const body = {
        nodes: nodesOf(nodeDef, "A function's nodeDef"),
        parameters: argumentNames(inputArg, 'inputArg'),
        results: argumentNames(outputArg, 'outputArg').map((key) =>
          referenceOf(string(returned[key], "A function's result")),
        ),
      };
      return [string(name, "A function's name"), body];
    }),
  );
}

export function requireNode({ nodes }: Body, name: string): NodeDef {
  const node = nodes.get(name);
  if (!node) throw invalid(`The node ${describe(name)} is used but not defined.`);
  return node;
}

/** Large and infinite numbers are written as strings, and zero may be left out. */
export const numberOf: Check<number> = (value = 0, where) => {
  const number = typeof value === 'string' || typeof value === 'number' ? Number(value) : NaN;
  if (Number.isNaN(number)) throw invalid(`${where} must be a number, but is ${describe(value)}.`);
  return number;
};

/** In base64, or as a list of bytes. */
export const textOf: Check<string> = (value, where) => {
  if (Array.isArray(value)) return new TextDecoder().decode(Uint8Array.from(list(numberOf)(value, where)));
  try {
    return atob(string(value, where));
  } catch {
    throw invalid(`${where} must be text in base64, but is ${describe(value)}.`);
  }
};

/** Undefined if not even the rank is stated. */
export function shapeOf(value: unknown, where: string): Size[] | undefined {
  const { dim = [], unknownRank } = plainObject(value ?? { unknownRank: true }, where);
  const sizes = list(anything)(dim, where).map((axis) => numberOf(plainObject(axis, where).size, where));
  return unknownRank ? undefined : sizes.map((size) => (size < 0 ? null : size));
}

/** With TensorFlow's numbers for them. As in TF.js, there is one type of floats, and int64 is computed as int32. */
const TYPES: [name: string, number: number, type: number][] = [
  ['DT_FLOAT', 1, ElementType.float],
  ['DT_DOUBLE', 2, ElementType.float],
  ['DT_HALF', 19, ElementType.float],
  ['DT_INT32', 3, ElementType.int32],
  ['DT_INT64', 9, ElementType.int32],
  ['DT_UINT8', 4, ElementType.uint8],
  ['DT_INT16', 5, ElementType.int16],
  ['DT_INT8', 6, ElementType.int8],
  ['DT_UINT16', 17, ElementType.uint16],
  ['DT_BOOL', 10, ElementType.bool],
];

export function typeOf(value: unknown): number {
  const found = TYPES.find(([name, number]) => value === name || value === number);
  if (!found) throw unsupported(`the type ${describe(value)}`);
  return found[2];
}
