// Data sets on the engine's thread, and the reading of batches from them.
import type { SampleSource } from '../engine/module.js';

export type HeldArray = Float32Array | Uint8Array | Int32Array;

/** Samples in held arrays. */
export interface SampleRef {
  inputs: number;
  targets: number;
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
    const { buffer, byteOffset, byteLength } = this.#held.get(inputs)!;
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    const values = this.#held.get(targets)!;
    const inputSize = byteLength / count;
    const targetSize = values.length / count;
    return {
      count: subset?.length ?? count,
      readInput(_, samples, into) {
        for (let i = 0; i < samples.length; i++) {
          const at = subset ? subset[samples[i]] : samples[i];
          into.set(bytes.subarray(at * inputSize, (at + 1) * inputSize), i * inputSize);
        }
      },
      readTarget(_, samples, into) {
        for (let i = 0; i < samples.length; i++) {
          const at = subset ? subset[samples[i]] : samples[i];
          if (targetSize === 1) into[i] = values[at];
          else into.set(values.subarray(at * targetSize, (at + 1) * targetSize), i * targetSize);
        }
      },
    };
  }
}
