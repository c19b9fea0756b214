// Data sets on the engine's thread, and the reading of batches from them.
import type { SampleSource } from '../engine/module.js';

export type HeldArray = Float32Array | Uint8Array | Int32Array;

/** Samples in held arrays. */
export interface SampleRef {
  /** The ids of the arrays. */
  inputs: number[];
  targets: number[];
  count: number;
  /** If only some of the `count` samples take part: their positions. */
  subset?: Int32Array;
}

const CONSTRUCTORS = { Float32Array, Uint8Array, Int32Array };

export type HeldKind = keyof typeof CONSTRUCTORS;

export class Arrays {
  readonly #held = new Map<number, HeldArray>();
  #nextId = 0;

  hold(array: HeldArray): number {
    this.#held.set(this.#nextId, array);
    return this.#nextId++;
  }

  allocate(kind: HeldKind, length: number): number {
    return this.hold(new CONSTRUCTORS[kind](length));
  }

  fill(id: number, offset: number, part: HeldArray): void {
    this.#held.get(id)!.set(part, offset);
  }

  drop(id: number): void {
    this.#held.delete(id);
  }

  source({ inputs, targets, count, subset }: SampleRef): SampleSource {
    const inputBytes = inputs.map((id) => {
      const { buffer, byteOffset, byteLength } = this.#held.get(id)!;
      return new Uint8Array(buffer, byteOffset, byteLength);
    });
    const targetValues = targets.map((id) => this.#held.get(id)!);
    const gather = (from: HeldArray, samples: Int32Array, into: HeldArray): void => {
      const size = from.length / count;
      for (let i = 0; i < samples.length; i++) {
        const at = subset ? subset[samples[i]] : samples[i];
        if (size === 1) into[i] = from[at];
        else into.set(from.subarray(at * size, (at + 1) * size), i * size);
      }
    };
    return {
      count: subset?.length ?? count,
      readInput: (index, samples, into) => gather(inputBytes[index], samples, into),
      readTarget: (index, samples, into) => gather(targetValues[index], samples, into),
    };
  }
}
