// Reads how the main picture of a HEIC or AVIF file is cropped and turned. Its EXIF data only repeat that.
import { NO_TURN, type Size, type Turn } from './orientation.js';

interface FileBox {
  type: string;
  data: Uint8Array;
}

/** Big-endian. Bytes past the end count as 0. */
function numberAt(bytes: Uint8Array, at: number, length: number): number {
  let value = 0;
  for (let i = 0; i < length; i++) value = 256 * value + (bytes[at + i] ?? 0);
  return value;
}

function boxesIn(bytes: Uint8Array = new Uint8Array()): FileBox[] {
  const boxes: FileBox[] = [];
  for (let at = 0; at + 8 <= bytes.length;) {
    const isLong = numberAt(bytes, at, 4) === 1;
    const [size, start] = isLong ? [numberAt(bytes, at + 8, 8), at + 16] : [numberAt(bytes, at, 4), at + 8];
    const end = size < 8 ? bytes.length : at + size;
    boxes.push({ type: String.fromCharCode(...bytes.subarray(at + 4, at + 8)), data: bytes.subarray(start, end) });
    at = end;
  }
  return boxes;
}

const boxOf = (boxes: FileBox[], wanted: string) => boxes.find(({ type }) => type === wanted)?.data;

/** In the order in which they apply. */
function mainProperties(file: Uint8Array): FileBox[] {
  const meta = boxesIn(boxOf(boxesIn(file), 'meta')?.subarray(4));
  const inProperties = boxesIn(boxOf(meta, 'iprp'));
  const [main, links] = [boxOf(meta, 'pitm'), boxOf(inProperties, 'ipma')];
  if (!main || !links) return [];
  const properties = boxesIn(boxOf(inProperties, 'ipco'));
  const [idBytes, linkBytes] = [links[0] === 0 ? 2 : 4, links[3] & 1 ? 2 : 1];
  for (let at = 8; at + idBytes < links.length;) {
    const [id, count, first] = [numberAt(links, at, idBytes), links[at + idBytes], at + idBytes + 1];
    if (id === numberAt(main, 4, main[0] === 0 ? 2 : 4)) {
      // A link counts from 1, and its highest bit is a flag.
      const linkAt = (i: number) => numberAt(links, first + i * linkBytes, linkBytes) % 2 ** (8 * linkBytes - 1);
      return Array.from({ length: count }, (_, i) => properties[linkAt(i) - 1]).filter(Boolean);
    }
    at = first + count * linkBytes;
  }
  return [];
}

/** `coded` is the size before cropping. */
export function heifHeader(file: Uint8Array, coded: Size): { stored: Size; turn: Turn } {
  let [stored, turn] = [coded, NO_TURN];
  for (const { type, data } of mainProperties(file)) {
    if (type === 'clap') {
      const [width, height] = [0, 8].map((at) => Math.round(numberAt(data, at, 4) / numberAt(data, at + 4, 4)));
      stored = turn.transposes ? { width: height, height: width } : { width, height };
    } else if (type === 'imir') {
      turn = data[0] & 1 ? { ...turn, flipsX: !turn.flipsX } : { ...turn, flipsY: !turn.flipsY };
    } else if (type === 'irot') {
      for (let quarters = data[0] & 3; quarters > 0; quarters--) {
        turn = { transposes: !turn.transposes, flipsX: turn.flipsY, flipsY: !turn.flipsX };
      }
    }
  }
  return { stored, turn };
}
