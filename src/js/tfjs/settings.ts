// One Keras layer's settings. It notes which were read, so that none is ignored by accident.
import { describe } from '../checks/check.js';

/** What only Keras's own training, or the making of new weights, looks at. */
const IRRELEVANT =
  /^(name|dtype|seed|batch_(input_)?shape|input_(shape|dtype)|.*_(initializer|regularizer|constraint))$/;

/** TF.js and Keras write the same names in two ways. */
export const snakeCase = (name: string): string => name.replace(/(?<=[a-z\d])[A-Z]/g, '_$&').toLowerCase();

export class Settings {
  readonly problems: string[] = [];
  readonly #values: Map<string, unknown>;
  readonly #read = new Set<string>();

  constructor(config: Record<string, unknown>) {
    this.#values = new Map(Object.entries(config).map(([key, value]) => [snakeCase(key), value]));
  }

  /** The type is not checked here: checks/layers.ts does that for the finished layer. */
  get<T>(key: string, fallback?: T): T {
    this.#read.add(key);
    return (this.#values.get(key) ?? fallback) as T;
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
