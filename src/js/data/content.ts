// Reads what a file holds, through its gzip if it has one.
import { type Entry, readWhole } from './entry.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import type { Pace } from './pace.js';
import { gunzip, gunzipStart, isGzip } from './unpack.js';

const SNIFF_BYTES = 1024;
/** The longest header of any format fits. */
const HEADER_BYTES = 2 ** 17;
/** How much of a gzip file is read to tell its format. It unpacks to far more than SNIFF_BYTES. */
const PACKED_START_BYTES = 2 ** 18;

/** `statedBytes` reads the content's size from its own header, so that too large a one is never unpacked. */
export async function contentOf(
  entry: Entry,
  pace: Pace,
  statedBytes?: (name: string, start: Uint8Array) => number,
): Promise<Uint8Array> {
  const { name } = entry;
  const bytes = await readWhole(entry);
  if (!isGzip(bytes)) return bytes;
  if (statedBytes) {
    const start = await gunzipStart(name, bytes, HEADER_BYTES, pace);
    checkLimit(`${name} unpacks to`, statedBytes(name, start), MAX_BYTES, 'bytes');
  }
  return gunzip(name, bytes, pace);
}

/** Enough of the content to tell its format. */
export async function startOf(entry: Entry, pace: Pace): Promise<Uint8Array> {
  const start = await entry.read(0, SNIFF_BYTES);
  if (!isGzip(start)) return start;
  return gunzipStart(entry.name, await entry.read(0, PACKED_START_BYTES), SNIFF_BYTES, pace);
}
