// Fetches a published model's file ahead of its use.
import { object, refuse, string } from '../checks/check.js';
import { sourceFields } from '../checks/model.js';
import { ownPin } from './open.js';
import { readPinned } from './pinned.js';
import type { PinnedModel, TaskOptions } from './types.js';

export type DownloadOptions = Pick<TaskOptions, 'onProgress' | 'signal' | 'cacheFolder'>;

const downloadOptions = object({}, { ...sourceFields, cacheFolder: string });

/** Gives the file of a pin such as `backbones['mobilenet-v3']`: from the cache, or else downloaded, checked and cached. */
export async function downloadModel(pin: PinnedModel, options: DownloadOptions = {}): Promise<Uint8Array> {
  const checked = ownPin(pin, 'downloadModel') ?? refuse('downloadModel: pin', 'a { url, sha256 }', pin);
  return readPinned(checked, downloadOptions(options, 'downloadModel'));
}
