// The real values behind a model's quantised input and outputs. Only `run` takes and gives the integers themselves.
import type { NetworkFacts } from '../engine/module.js';

/** What the only input is dequantised to, if nothing else reads it. */
export function dequantizedInput({ inputs, nodes }: NetworkFacts): string | undefined {
  const readers = nodes.filter((node) => node.inputs.includes(inputs[0].name));
  return readers.length === 1 && readers[0].opType === 'DequantizeLinear' ? readers[0].outputs[0] : undefined;
}

/** The tensor that an output is quantised from, or else the output itself. */
export function realOutput({ nodes }: NetworkFacts, output: string): string {
  return nodes.find(({ opType, outputs }) => opType === 'QuantizeLinear' && outputs[0] === output)?.inputs[0] ?? output;
}
