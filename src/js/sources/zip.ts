// Reads a model that lies in a zip, as Teachable Machine exports it.
import { readWhole } from '../data/entry.js';
import { createPace } from '../data/pace.js';
import { listZip } from '../data/zip.js';
import { ConvletError } from '../errors.js';
import type { ListedFile } from './model-files.js';

/** A damaged zip is here a damaged model. */
function blamingModel(error: unknown): never {
  if (!(error instanceof ConvletError) || error.code !== 'INVALID_DATA') throw error;
  throw new ConvletError('INVALID_MODEL', error.message, { cause: error.cause });
}

/** By their paths inside the zip. */
export async function filesInZip(
  bytes: Uint8Array,
  name: string,
  signal?: AbortSignal,
): Promise<Map<string, ListedFile>> {
  const read = async (start: number, end: number) => bytes.subarray(start, end);
  const zip = { name, path: [], size: bytes.length, named: true, read };
  const entries = await listZip(zip, undefined, createPace(signal)).catch(blamingModel);
  return new Map(
    entries.map((entry) => [entry.name, { size: entry.size, read: () => readWhole(entry).catch(blamingModel) }]),
  );
}
