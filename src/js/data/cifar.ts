// CIFAR-10's binary format: records of a label byte and three planes of 32x32 bytes.
import type { Samples } from './array.js';
import { invalidData } from './messages.js';
import { inRanges, type Pace } from './pace.js';

const SIDE = 32;
const PLANE = SIDE * SIDE;
const CLASSES = 10;
export const CIFAR_RECORD_BYTES = 1 + 3 * PLANE;

export async function parseCifar(name: string, bytes: Uint8Array, pace: Pace): Promise<Samples> {
  const count = Math.floor(bytes.length / CIFAR_RECORD_BYTES);
  const pixels = new Uint8Array(count * 3 * PLANE);
  const labels = new Uint8Array(count);
  await inRanges(pace, count, CIFAR_RECORD_BYTES, (first, end) => {
    for (let i = first; i < end; i++) {
      const record = i * CIFAR_RECORD_BYTES;
      labels[i] = bytes[record];
      if (labels[i] >= CLASSES) {
        throw invalidData(`${name} is no CIFAR-10 file, or is damaged: record ${i} has the label ${labels[i]}.`);
      }
      for (let channel = 0; channel < 3; channel++) {
        const plane = record + 1 + channel * PLANE;
        for (let at = 0; at < PLANE; at++) pixels[(i * PLANE + at) * 3 + channel] = bytes[plane + at];
      }
    }
  });
  return {
    inputs: { name, values: pixels, shape: [count, SIDE, SIDE, 3] },
    targets: { name, values: labels, shape: [count] },
  };
}
