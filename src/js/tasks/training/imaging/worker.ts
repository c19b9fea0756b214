// Under Node the engine computes on the caller's thread, so decoding and painting go to a worker thread (./thread.ts).
import type { Worker } from 'node:worker_threads';
import type { ByteTensor, ImageShape } from '../../../images/prepare.js';
import { loadSharp } from '../../../images/sharp.js';
import { importUnderNode } from '../../../node.js';
import type { ResizedPhoto } from '../photo-store.js';
import { markStage } from '../stages.js';
import type { Imaging, Patch } from './imaging.js';
import type { ImagingAnswer, ImagingRequest } from './thread.js';

const STAGES = { decode: 'worker decoding', paint: 'worker painting' } as const;

/**
 * A job that the worker does not deliver is repeated by the `fallback`. So a bad file gives its error on this thread, with
 * its class and cause, and a run goes on if the worker dies.
 */
export class ImagingWorker implements Imaging {
  readonly #worker: Worker;
  readonly #fallback: Imaging;
  readonly #pending = new Map<number, (answer?: ImagingAnswer) => void>();
  #nextId = 0;
  #hasEnded = false;

  private constructor(worker: Worker, fallback: Imaging) {
    this.#worker = worker;
    this.#fallback = fallback;
    worker.on('message', (answer: ImagingAnswer) => this.#pending.get(answer.id)?.(answer));
    // An 'exit' follows each error.
    worker.on('error', () => undefined);
    worker.on('exit', () => {
      this.#hasEnded = true;
      for (const settle of this.#pending.values()) settle();
    });
  }

  /** Gives undefined if Node refuses, as its permission model may. */
  static async start(fallback: Imaging): Promise<ImagingWorker | undefined> {
    // The libraries of sharp must stay loaded after the worker's end, which they do once this thread has loaded them.
    await loadSharp();
    const { Worker } = await importUnderNode<typeof import('node:worker_threads')>('node:worker_threads');
    try {
      // A worker that is given a file refuses to inherit `--input-type`, so this one imports its script.
      const script = JSON.stringify(String(new URL('./imaging.js', import.meta.url)));
      return new ImagingWorker(new Worker(`import(${script})`, { eval: true }), fallback);
    } catch {
      return undefined;
    }
  }

  async decode(file: Blob, shape: ImageShape): Promise<ByteTensor> {
    // A Blob that is backed by a file cannot leave its thread, so its bytes go.
    const bytes = await file.arrayBuffer().catch(() => undefined);
    const image = bytes && (await this.#ask<ByteTensor>({ method: 'decode', bytes, shape }, [bytes]));
    return image ?? this.#fallback.decode(file, shape);
  }

  async paint(shape: readonly number[], patches: Patch[]): Promise<ResizedPhoto> {
    const view = await this.#ask<ResizedPhoto>({ method: 'paint', shape, patches });
    return view ?? this.#fallback.paint(shape, patches);
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }

  async #ask<Result>(request: ImagingRequest, transferred: ArrayBuffer[] = []): Promise<Result | undefined> {
    if (this.#hasEnded) return undefined;
    const id = this.#nextId++;
    this.#worker.postMessage({ id, ...request }, transferred);
    const answer = await new Promise<ImagingAnswer | undefined>((resolve) => this.#pending.set(id, resolve));
    this.#pending.delete(id);
    if (!answer) return undefined;
    const [start, end] = answer.span.map((time) => time - performance.timeOrigin);
    markStage(STAGES[request.method], start, end);
    return answer.result as Result | undefined;
  }
}
