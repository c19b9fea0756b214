// How the library refuses a node. The engine adds the node's name, and makes a ConvletError.
import type { ErrorCode } from '../errors.js';

export class Refusal extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** Blocks the node until a later stage of the run. The message is what must be known, as the subject of a sentence. */
export class NeedsValues extends Error {}

/** For a node that breaks ONNX's rules. */
export function requireValid(holds: unknown, rule: string): asserts holds {
  if (!holds) throw new Refusal('INVALID_MODEL', `${rule}.`);
}

export function requireSupported(holds: unknown, obstacle: string): asserts holds {
  if (!holds) throw new Refusal('UNSUPPORTED', `${obstacle}.`);
}

/** `shapes` are those of the inputs that the rule is about. */
export function requireFit(holds: unknown, rule: string, ...shapes: (readonly number[])[]): asserts holds {
  if (holds) return;
  const listed = shapes.map((shape) => `[${shape.join(', ')}]`).join(' and ');
  throw new Refusal('SHAPE_MISMATCH', `${rule}, but it is given ${listed}.`);
}

export function requireWithin(count: number, limit: number, what: string): void {
  if (!(count <= limit)) throw new Refusal('LIMIT_EXCEEDED', `It needs ${count} ${what}; the limit is ${limit}.`);
}
