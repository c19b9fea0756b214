// Neither sharp nor a browser applies a colour profile to bare pixels, but both do to a PNG file that holds one.
import { gzipSync, strToU8, zlibSync } from 'fflate';
import type { Pixels } from '../../types.js';

const SIGNATURE = Uint8Array.of(0x89, ...strToU8('PNG\r\n\x1a\n'));
const UNCOMPRESSED = { level: 0 } as const;

const bigEndian = (value: number) => Uint8Array.of(value >>> 24, value >>> 16, value >>> 8, value);

function chunk(type: string, body: Uint8Array): Uint8Array[] {
  const typed = new Uint8Array(4 + body.length);
  typed.set(strToU8(type));
  typed.set(body, 4);
  // A gzip file ends with the same checksum, least byte first, and then its length.
  const checksum = gzipSync(typed, UNCOMPRESSED).slice(-8, -4).reverse();
  return [bigEndian(body.length), typed, checksum];
}

export function pngWithProfile({ data, width, height }: Pixels, profile: Uint8Array): Blob {
  // Each row opens with the number of its filter, here 0.
  const rowSize = 4 * width;
  const rows = new Uint8Array(height * (1 + rowSize));
  for (let y = 0; y < height; y++) rows.set(data.subarray(y * rowSize, (y + 1) * rowSize), y * (1 + rowSize) + 1);
  const [bitDepth, rgba] = [8, 6];
  return new Blob([
    SIGNATURE,
    ...chunk('IHDR', Uint8Array.of(...bigEndian(width), ...bigEndian(height), bitDepth, rgba, 0, 0, 0)),
    ...chunk('iCCP', Uint8Array.from([...strToU8('icc\0\0'), ...zlibSync(profile)])),
    ...chunk('IDAT', zlibSync(rows, UNCOMPRESSED)),
    ...chunk('IEND', new Uint8Array()),
  ] as BlobPart[]);
}
