// Which nodes are a graph model's inputs and outputs, and what they are called.
import { describe, list, plainObject, record, string } from '../../checks/check.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Size } from '../../translation/graph.js';
import { type NodeDef, type Reference, referenceOf, shapeOf, typeOf } from './definition.js';

export interface Port {
  name: string;
  source: Reference;
  /** What the signature says of it. */
  stated: Record<string, unknown>;
}

/** A key is often a tensor's name, which TF.js also takes without its ":0". */
function portsOf(value: unknown, where: string): Port[] {
  return Object.entries(record(plainObject)(value ?? {}, where)).map(([key, stated]) => ({
    name: key.replace(/:0$/, ''),
    source: referenceOf(string(stated.name ?? key, `${where}: name`)),
    stated,
  }));
}

const portOf = ({ name }: NodeDef): Port => ({ name, source: { node: name, index: 0 }, stated: {} });

/** These are left over in a graph without being its results. */
const NO_RESULTS = ['Const', 'Placeholder', 'NoOp', 'Assert', 'Switch', 'NextIteration', 'TensorArrayCloseV3'];

/** Without a signature, the inputs are the placeholders and the outputs are the nodes that no other reads. */
export function readSignature(
  file: Record<string, unknown>,
  nodes: Map<string, NodeDef>,
): { inputs: Port[]; outputs: Port[] } {
  const metadata = plainObject(file.userDefinedMetadata ?? {}, 'userDefinedMetadata');
  const signature = plainObject(metadata.signature ?? file.signature ?? {}, 'signature');
  const all = [...nodes.values()];
  // A signature may list variables, which the converter has since frozen.
  let inputs = portsOf(signature.inputs, 'signature.inputs').filter(
    ({ source }) => (nodes.get(source.node)?.op ?? 'Const') !== 'Const',
  );
  if (inputs.length === 0) inputs = all.filter(({ op }) => op === 'Placeholder').map(portOf);
  let outputs = portsOf(signature.outputs, 'signature.outputs');
  if (outputs.length === 0) {
    const read = new Set(all.flatMap((node) => [...node.inputs.map((input) => input.node), ...node.controls]));
    outputs = all.filter(({ name, op }) => !read.has(name) && !NO_RESULTS.includes(op)).map(portOf);
  }
  if (outputs.length === 0) throw invalid('The graph has no outputs.');
  const keys = list(string)(metadata.structuredOutputKeys ?? [], 'structuredOutputKeys');
  // These keys come in the order of the outputs, unless they are already the signature's own.
  const renames = keys.length === outputs.length && !outputs.every(({ name }) => keys.includes(name));
  return { inputs, outputs: renames ? outputs.map((port, index) => ({ ...port, name: keys[index] })) : outputs };
}

/** A placeholder's own attributes come before the signature's, as in TF.js. */
export function describeInput({ stated }: Port, { name, op, attributes }: NodeDef): { type: number; shape: Size[] } {
  const own = op.startsWith('Placeholder') ? attributes : {};
  const where = `The shape of ${describe(name)}`;
  const shape = shapeOf(own.shape?.shape, where) ?? shapeOf(stated.tensorShape, where);
  if (!shape) throw unsupported('an input whose number of axes is not stated');
  return { type: typeOf(own.dtype?.type ?? stated.dtype ?? 'DT_FLOAT'), shape };
}
