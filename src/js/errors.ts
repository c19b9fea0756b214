// The one error class of the package.

/** What went wrong. Codes are stable; later releases may add more. */
export type ErrorCode =
  /** An option or layer setting is unknown, or has a value that it cannot take. */
  | 'INVALID_OPTION'
  /** Layers do not fit together, or data does not fit the model. */
  | 'SHAPE_MISMATCH'
  /** A sample, label, image or data file is wrong or ambiguous. */
  | 'INVALID_DATA'
  /** A model file is damaged, or is no model. */
  | 'INVALID_MODEL'
  /** A saved model was changed after it was saved. */
  | 'CHECKSUM_MISMATCH'
  /** The input is valid, but needs an operator, a type or a format version that this release lacks. */
  | 'UNSUPPORTED'
  | 'LIMIT_EXCEEDED'
  | 'OUT_OF_MEMORY'
  /** The loss or a weight stopped being finite. */
  | 'DIVERGED'
  | 'BACKEND_UNAVAILABLE'
  | 'CONTEXT_LOST'
  /** A file or URL could not be read or written. */
  | 'IO_ERROR'
  /** The model is training, and the call cannot run beside that. */
  | 'BUSY'
  | 'DISPOSED'
  /** A bug in Convlet. */
  | 'INTERNAL';

/** The message names the layer, node, sample or file at fault, and the mend. */
export class ConvletError extends Error {
  static {
    // Node prints the class's name, which minifying shortens.
    Object.defineProperty(this, 'name', { value: 'ConvletError' });
  }

  override readonly name = 'ConvletError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

export const disposedError = (): ConvletError =>
  new ConvletError('DISPOSED', 'The model has been disposed. Make or load a new one.');
