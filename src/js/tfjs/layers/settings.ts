// One Keras layer's settings. It notes which were read, so that none is ignored by accident.
import { boolean, type Check, describe, integer, list } from '../../checks/check.js';

/** What only Keras's own training, or the making of new weights, looks at. */
const IRRELEVANT =
  /^(name|dtype|seed|trainable|autocast|batch_(input_)?shape|input_(shape|dtype)|.*_(initializer|regularizer|constraint))$/;

/** TF.js and Keras write the same names in two ways. */
export const snakeCase = (name: string): string => name.replace(/(?<=[a-z\d])[A-Z]/g, '_$&').toLowerCase();

const MAX_WINDOW = 2 ** 14;

/** One number for all of `count` axes, or one for each. */
export function perAxis(count: number, least = 1): Check<number[]> {
  const size = integer(least, MAX_WINDOW);
  return (value, where) =>
    Array.isArray(value) ? list(size, count, count)(value, where) : Array<number>(count).fill(size(value, where));
}

/** The framework that wrote the file. Where frameworks differ, a layer follows that one's rule. */
export interface Writer {
  /** 0 for TF.js. */
  kerasMajor: number;
  /** Whether it resizes with the centres of pixels aligned, as Keras does since TensorFlow 2. */
  centresPixels: boolean;
  /** Whether an average pool that is padded unevenly repeats the edge, as before Keras 3.16 on PyTorch. */
  repeatsEdges: boolean | 'unknown';
}

/** TF.js writes its own name in the place of a version. A .keras file does not tell its back end. */
export function writerOf({ keras_version: version, backend }: Record<string, unknown>): Writer {
  const [, major = '0', minor = '0', suffix] =
    /^(\d+)\.(\d+)[\d.]*(-tf)?/.exec(typeof version === 'string' ? version : '') ?? [];
  return {
    kerasMajor: Number(major),
    centresPixels: Number(major) > 2 || Number(minor) >= 4 || suffix !== undefined,
    repeatsEdges: major === '3' && Number(minor) < 16 && (backend === undefined ? 'unknown' : backend === 'torch'),
  };
}

/** Some versions of tf.keras wrap a number, such as a ReLU's `max_value`, as an array of NumPy's. */
function unwrapped(setting: unknown): unknown {
  const { type, value } = (setting ?? {}) as Record<string, unknown>;
  return type === 'ndarray' ? value : setting;
}

export class Settings {
  readonly problems: string[] = [];
  readonly writer: Writer;
  readonly #values: Map<string, unknown>;
  readonly #read = new Set<string>();

  constructor(config: Record<string, unknown>, writer: Writer) {
    this.writer = writer;
    this.#values = new Map(Object.entries(config).map(([key, value]) => [snakeCase(key), unwrapped(value)]));
  }

  /** Unchecked. Null counts as missing. */
  get(key: string): unknown {
    this.#read.add(key);
    return this.#values.get(key) ?? undefined;
  }

  /** For the few settings in which null is a choice of its own. */
  isNull(key: string): boolean {
    return this.#values.get(key) === null;
  }

  read<T>(key: string, check: Check<T>, fallback?: unknown): T {
    return check(this.get(key) ?? fallback, key);
  }

  flag(key: string, fallback = false): boolean {
    return this.read(key, boolean, fallback);
  }

  /** Refuses any other word, and then gives the first choice, which is also the default. */
  word<const Choice extends string>(key: string, ...choices: Choice[]): Choice {
    const given = this.get(key) ?? choices[0];
    const choice = choices.find((word) => typeof given === 'string' && word === snakeCase(given));
    if (choice === undefined) this.refuse(key);
    return choice ?? choices[0];
  }

  get isChannelsFirst(): boolean {
    return this.word('data_format', 'channels_last', 'channels_first') === 'channels_first';
  }

  /** For settings that do not bear on the result. With no keys, that holds for all. */
  dismiss(...keys: string[]): void {
    for (const key of keys.length > 0 ? keys : this.#values.keys()) this.#read.add(key);
  }

  refuse(key: string): void {
    this.problems.push(`${key} ${describe(this.get(key))}`);
  }

  /** Refuses all but these values, and none. */
  allow(key: string, ...values: unknown[]): void {
    const value = this.get(key);
    if (value !== undefined && !values.some((other) => JSON.stringify(other) === JSON.stringify(value)))
      this.refuse(key);
  }

  /** Refuses the settings that nothing has read. */
  finish(): string[] {
    for (const key of this.#values.keys()) if (!this.#read.has(key) && !IRRELEVANT.test(key)) this.allow(key);
    return this.problems;
  }
}
