// A node's attributes, by their types.
import type { GraphAttribute, LibraryNode, SubgraphFacts } from '../engine/module.js';
import { requireValid } from './refusals.js';

/** Without a fallback, an attribute is required. Lists are empty by default. */
export class Attributes {
  readonly #all: LibraryNode['attributes'];

  constructor({ attributes }: LibraryNode) {
    this.#all = attributes;
  }

  has(name: string): boolean {
    return name in this.#all;
  }

  integer(name: string, fallback?: number): number {
    return this.#read(name, fallback, (value) => (typeof value === 'number' ? value : undefined));
  }

  flag(name: string, fallback = false): boolean {
    return this.integer(name, Number(fallback)) !== 0;
  }

  number(name: string, fallback?: number): number {
    return this.#read(name, fallback, (value) => (value as { float?: number }).float);
  }

  word(name: string, fallback?: string): string {
    return this.#read(name, fallback, (value) => (typeof value === 'string' ? value : undefined));
  }

  integers(name: string): number[] {
    return this.#read(name, [], (value) => (Array.isArray(value) ? (value as number[]) : undefined));
  }

  numbers(name: string): number[] {
    return Array.from(this.#read<ArrayLike<number>>(name, [], (value) => (value as { floats?: Float32Array }).floats));
  }

  words(name: string): string[] {
    return this.#read(name, [], (value) => (value as { strings?: string[] }).strings);
  }

  subgraph(name: string): SubgraphFacts {
    return this.#read(name, undefined, (value) => (value as { subgraph?: SubgraphFacts }).subgraph);
  }

  /** Those of `names` that the node has, to be handed on to another operator. */
  pick(...names: string[]): Record<string, GraphAttribute> {
    const present = names.filter((name) => this.has(name));
    return Object.fromEntries(present.map((name) => [name, this.#read(name, undefined, asGraphAttribute)]));
  }

  #read<T>(name: string, fallback: T | undefined, convert: (value: unknown) => T | undefined): T {
    const value = this.has(name) ? convert(this.#all[name]) : fallback;
    requireValid(
      value !== undefined,
      `The attribute "${name}" ${this.has(name) ? 'has the wrong type' : 'is missing'}`,
    );
    return value;
  }
}

/** A subgraph or a tensor does not cross from the engine whole, so it cannot go back. */
function asGraphAttribute(value: unknown): GraphAttribute | undefined {
  const isPlain = typeof value !== 'object' || Array.isArray(value) || 'float' in value! || 'floats' in value!;
  return isPlain ? (value as GraphAttribute) : undefined;
}
