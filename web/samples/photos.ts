// Makes a project's photos of files, frames and drawings.
import { type Remote, transfer, wrap } from 'comlink';
import { newId, type Photo } from '../project/project.js';
import type * as Encoding from './encoding.js';

type Encoder = Remote<typeof Encoding>;

let started: { encoder: Encoder; failure: Promise<never> } | undefined;

function start(): NonNullable<typeof started> {
  const worker = new Worker(new URL('photo-worker.js', document.baseURI), { type: 'module' });
  const failure = new Promise<never>((_, reject) => {
    worker.onerror = () => {
      started = undefined;
      reject(new Error('A part of the page did not load. Check your connection, and try again.'));
    };
  });
  return { encoder: wrap(worker), failure };
}

function inWorker<T>(work: (encoder: Encoder) => Promise<T>): Promise<T> {
  const { encoder, failure } = (started ??= start());
  return Promise.race([work(encoder), failure]);
}

export const identityOfFile = (file: Blob): Promise<string> => inWorker((encoder) => encoder.identityOfFile(file));

/** It takes over the pixels' buffer. The photo has no annotation yet. */
export async function toPhoto(
  { data, width, height }: Parameters<typeof Encoding.encode>[0],
  name: string,
  isLossless = false,
): Promise<Photo> {
  const { hash, ...kept } = await inWorker((encoder) =>
    encoder.encode(transfer({ data, width, height }, [data.buffer]), isLossless),
  );
  return { id: newId(), name, ...kept, hashes: [hash], held: null, annotation: null };
}
