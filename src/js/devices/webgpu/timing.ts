// Times compute passes one by one, for a profile. Each is submitted alone, so that none overlaps the next.
import { BufferUsage, MAP_READ } from './flags.js';

type Recorder = (pass: GPUComputePassEncoder, index: number) => void;

// A set has 4,096 queries at most, and a pass takes two.
const MOST_PASSES_IN_A_SET = 2048;

function submitPass(device: GPUDevice, record: Recorder, index: number, descriptor?: GPUComputePassDescriptor): void {
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass(descriptor);
  record(pass, index);
  pass.end();
  device.queue.submit([encoder.finish()]);
}

async function byTimestamps(device: GPUDevice, record: Recorder, first: number, count: number): Promise<number[]> {
  const size = 2 * count * BigUint64Array.BYTES_PER_ELEMENT;
  const querySet = device.createQuerySet({ type: 'timestamp', count: 2 * count });
  const resolved = device.createBuffer({ size, usage: BufferUsage.queryResolve | BufferUsage.copySource });
  const readable = device.createBuffer({ size, usage: BufferUsage.mapRead | BufferUsage.copyTarget });
  try {
    for (let at = 0; at < count; at++) {
      const timestampWrites = { querySet, beginningOfPassWriteIndex: 2 * at, endOfPassWriteIndex: 2 * at + 1 };
      submitPass(device, record, first + at, { timestampWrites });
    }
    const encoder = device.createCommandEncoder();
    encoder.resolveQuerySet(querySet, 0, 2 * count, resolved, 0);
    encoder.copyBufferToBuffer(resolved, 0, readable, 0, size);
    device.queue.submit([encoder.finish()]);
    await readable.mapAsync(MAP_READ);
    const nanoseconds = new BigUint64Array(readable.getMappedRange());
    // A GPU may reset its counter between two timestamps.
    return Array.from(
      { length: count },
      (_, at) => Math.max(Number(nanoseconds[2 * at + 1] - nanoseconds[2 * at]), 0) / 1e6,
    );
  } finally {
    for (const resource of [querySet, resolved, readable]) resource.destroy();
  }
}

/** The time from the end of one pass to the end of the next, as this thread hears of them. */
async function byClock(device: GPUDevice, record: Recorder, count: number): Promise<number[]> {
  const whenDone = (): Promise<number> => device.queue.onSubmittedWorkDone().then(() => performance.now());
  const ends = [whenDone()];
  for (let at = 0; at < count; at++) {
    submitPass(device, record, at);
    ends.push(whenDone());
  }
  const times = await Promise.all(ends);
  return times.slice(1).map((end, at) => Math.max(end - times[at], 0));
}

/** Submits all passes before it returns. Gives the milliseconds of each. */
export async function timePasses(device: GPUDevice, count: number, record: Recorder): Promise<number[]> {
  if (!device.features.has('timestamp-query')) return byClock(device, record, count);
  const sets: Promise<number[]>[] = [];
  for (let first = 0; first < count; first += MOST_PASSES_IN_A_SET) {
    sets.push(byTimestamps(device, record, first, Math.min(count - first, MOST_PASSES_IN_A_SET)));
  }
  return (await Promise.all(sets)).flat();
}
