// Hashes that tell equal files and samples, and find damage. They need no HTTPS, as the browser's own would.

const FNV_START = 0x811c9dc5;

/** 32-bit FNV-1a. Give the hash of the bytes before these to go on from it. */
export function hashOf(bytes: Uint8Array, before = FNV_START): number {
  let hash = before | 0;
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  return hash >>> 0;
}

/** 64 bits, since among 60,000 samples two would often share 32. */
export function identityOf(bytes: Uint8Array): string {
  let second = bytes.length;
  for (let at = 0; at < bytes.length; at++) {
    second = Math.imul(second ^ bytes[at], 0x9e3779b1);
    second ^= second >>> 15;
  }
  return `${hashOf(bytes).toString(36)}-${(second >>> 0).toString(36)}`;
}

/** The `identityOf` each sample of a batch. */
export async function identitiesIn(pixels: Blob, count: number): Promise<string[]> {
  const bytes = new Uint8Array(await pixels.arrayBuffer());
  const size = bytes.length / count;
  return Array.from({ length: count }, (_, at) => identityOf(bytes.subarray(at * size, (at + 1) * size)));
}
