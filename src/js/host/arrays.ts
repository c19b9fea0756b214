// Samples on the engine's thread, and the reading of batches from them.
import type { SampleSource } from '../engine/module.js';

export type HeldArray = Float32Array | Uint8Array | Int32Array;

export interface SampleArrays {
  inputs: HeldArray[];
  targets: HeldArray[];
  count: number;
  /** If only some of the `count` samples take part: their positions. */
  subset?: Int32Array;
}

export function sampleSource({ inputs, targets, count, subset }: SampleArrays): SampleSource {
  const inputBytes = inputs.map(({ buffer, byteOffset, byteLength }) => new Uint8Array(buffer, byteOffset, byteLength));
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
    readTarget: (index, samples, into) => gather(targets[index], samples, into),
  };
}
