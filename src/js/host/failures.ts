// Tells the failures that another context or back end can mend from those that it cannot.
import { ConvletError } from '../errors.js';

/** A job was refused because of what it would need; nothing has failed. */
export class Refusal extends ConvletError {}

export const isContextLoss = (error: unknown): error is ConvletError =>
  error instanceof ConvletError && error.code === 'CONTEXT_LOST';

/** For an error from work on WebGL. */
export const isGpuFailure = (error: unknown): error is ConvletError =>
  error instanceof ConvletError &&
  !(error instanceof Refusal) &&
  ['CONTEXT_LOST', 'OUT_OF_MEMORY', 'BACKEND_UNAVAILABLE'].includes(error.code);
