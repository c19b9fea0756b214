// Data sets that give their inputs or targets by name, and losses that are a weighted sum over outputs. Each input and
// each output is then checked as that of a model which has no other.
import { describe, suggest } from '../checks/check.js';
import { looksLikeTensor } from '../checks/tensor.js';
import type { Port } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';

/** The model as if it had only the input at this position. */
export const withInput = (core: Core, index: number): Core => ({
  ...core,
  facts: { ...core.facts, inputs: [core.facts.inputs[index]] },
});

/** The model as if it had only this output. */
export function withOutput(core: Core, name: string): Core {
  const { outputs } = core.facts;
  const output = outputs.find((port) => port.name === name);
  if (output) return { ...core, facts: { ...core.facts, outputs: [output] } };
  const names = outputs.map((port) => port.name);
  throw new ConvletError('INVALID_OPTION', `The model has no output named ${describe(name)}. ${suggest(name, names)}`);
}

/** An object of another kind, such as a tensor that lacks its shape, is left for the usual checks to refuse. */
function isByName(value: unknown): value is Record<string, unknown> {
  if (Object.prototype.toString.call(value) !== '[object Object]') return false;
  const { data, length, shape } = value as Record<string, unknown>;
  const isTensor = looksLikeTensor(value) && !looksLikeTensor(shape);
  return !isTensor && !ArrayBuffer.isView(data) && typeof length !== 'number';
}

/** What the data give for each of the `ports`, by name. A value that has no name is the first port's. */
export function byName(value: unknown, ports: readonly Port[], role: 'input' | 'output'): Map<string, unknown> {
  const names = ports.map(({ name }) => name);
  if (!isByName(value)) return new Map([[names[0], value]]);
  const unexpected = Object.keys(value).find((name) => !names.includes(name));
  if (unexpected === undefined) return new Map(Object.entries(value));
  throw new ConvletError(
    'INVALID_DATA',
    `The data name ${describe(unexpected)}, which is no ${role} of the model. ${suggest(unexpected, names)}`,
  );
}

/** Says in a failure's message which of several inputs or outputs it is about. */
export async function naming<T>(subject: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof ConvletError ? new ConvletError(error.code, `${subject}: ${error.message}`) : error;
  }
}
