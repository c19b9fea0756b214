// The script of the worker thread that decodes and paints under Node, bundled as `imaging.js`. It has an engine of its
// own, with no model and no threads, so that a photo is resized by the same code wherever that happens.
import { type MessagePort, parentPort } from 'node:worker_threads';
import { connect } from '../../../bridge/connection.js';
import type { ImageShape } from '../../../images/prepare.js';
import { type Imaging, localImaging, type Patch } from './imaging.js';

export type ImagingRequest =
  | { method: 'decode'; bytes: ArrayBuffer; shape: ImageShape }
  | { method: 'paint'; shape: readonly number[]; patches: Patch[] };

export interface ImagingAnswer {
  id: number;
  /** Missing if the job failed. */
  result?: unknown;
  /** In milliseconds since 1970, since the two threads' clocks may start at different times. */
  span: [start: number, end: number];
}

const now = (): number => performance.timeOrigin + performance.now();

function serve(port: MessagePort, imaging: Imaging): void {
  async function answer(request: ImagingRequest & { id: number }): Promise<void> {
    const start = now();
    const job =
      request.method === 'decode'
        ? imaging.decode(new Blob([request.bytes]), request.shape)
        : imaging.paint(request.shape, request.patches);
    const result = await job.catch(() => undefined);
    port.postMessage({ id: request.id, result, span: [start, now()] } satisfies ImagingAnswer);
  }
  port.on('message', (request: ImagingRequest & { id: number }) => void answer(request));
}

// webpack minifies this file as an asset, and fails at an `await` outside a function.
void connect().then((connection) => serve(parentPort!, localImaging(connection)));
