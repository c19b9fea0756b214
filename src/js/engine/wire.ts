// Comlink, taught to carry a ConvletError's code between threads.
import { transferHandlers } from 'comlink';
import { ConvletError, type ErrorCode } from '../errors.js';

export { expose, transfer, wrap } from 'comlink';

/** Tells the engine's worker from its threads, and from a worker of the user's that imports the same script. */
export const WORKER_NAME = 'convlet-engine';

const thrown = transferHandlers.get('throw')!;

transferHandlers.set('throw', {
  canHandle: (value: unknown): value is { value: unknown } => thrown.canHandle(value),
  serialize({ value }: { value: unknown }) {
    const code = value instanceof ConvletError ? value.code : 'INTERNAL';
    return [{ code, message: value instanceof Error ? value.message : String(value) }, []];
  },
  deserialize({ code, message }: { code: ErrorCode; message: string }): never {
    throw new ConvletError(code, message);
  },
});
