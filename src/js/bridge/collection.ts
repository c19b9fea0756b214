// Lets the garbage collector free models that a program drops without `dispose`. The collector sees only a model's few
// small objects on this thread, and nothing of wasm's memory or the GPU's, so by itself it may not run for gigabytes.
import { yieldToEventLoop } from '../engine/pauses.js';
import type { MemoryReport } from '../types.js';
import type { RemoteHost } from './connection.js';

// V8 collects after about 64 MB of new array buffers, so less is not worth telling it of, and more tells it nothing new.
const LEAST_BALLAST = 2 ** 24;
const MOST_BALLAST = 2 ** 27;

/** The callback that is registered for an object must not refer to that object, or it is never collected. */
export const finalizers = new FinalizationRegistry<() => unknown>((free) => free());

/** By engine: the bytes in use that the collector has been told of. */
const reportedBytes = new WeakMap<RemoteHost, number>();

/**
 * Allocates a buffer as large as the engine's memory has grown since the previous call, which prompts the collector.
 * Nothing writes to it, so it takes no physical memory. A new model must hold it: otherwise a minor collection would
 * free it, and those do not finalize models.
 */
export async function makeBallast(
  host: RemoteHost,
  measure: () => Promise<MemoryReport>,
): Promise<ArrayBuffer | undefined> {
  const reported = reportedBytes.get(host);
  // Before an engine's first model, none can have been dropped.
  if (reported === undefined) return void reportedBytes.set(host, 0);

  const { heapBytes, textureBytes, bufferBytes } = await measure();
  const used = heapBytes + textureBytes + bufferBytes;
  const growth = used - reported;
  reportedBytes.set(host, growth < LEAST_BALLAST ? Math.min(reported, used) : used);
  if (growth < LEAST_BALLAST) return undefined;

  // Finalizers run as tasks, and under Node a loop of calls to models need never return to the event loop.
  await yieldToEventLoop();
  try {
    return new ArrayBuffer(Math.min(growth, MOST_BALLAST));
  } catch {
    // An allocation fails only after the collector has done all that it can.
    return undefined;
  }
}
