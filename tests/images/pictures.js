// Pictures for the image tests, under Node and in a page.

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** As `noise` in tools/reference/image_cases.py. */
export function noise(height, width) {
  const data = Uint8Array.from({ length: height * width * 4 }, (_, index) => {
    const mixed = Math.imul(index, 2654435761);
    return Math.imul(mixed ^ (mixed >>> 15), 2246822519) >>> 24;
  });
  for (let at = 0; at < data.length; at += 4) {
    if (data[at] % 6 <= 2) data[at + 3] = data[at] % 6 === 2 ? 0 : 255;
  }
  return { data, width, height };
}

/** The size, and the colour in the middle of each quarter, rounded to 0 or 1 for each of red, green and blue. */
export function quarters({ data, width, height }) {
  const colourAt = (y, x) => {
    const at = 4 * (Math.floor(y * height) * width + Math.floor(x * width));
    return Array.from(data.subarray(at, at + 3), (value) => Math.round(value / 255)).join('');
  };
  return `${width}x${height} ${[0.25, 0.75].flatMap((y) => [0.25, 0.75].map((x) => colourAt(y, x))).join(' ')}`;
}

export const UPRIGHT = '40x20 100 010 001 110';

/** A PNG whose header claims 60,000 pixels each way. */
export function giant(png) {
  const bytes = png.slice();
  for (const at of [16, 20]) new DataView(bytes.buffer).setUint32(at, 60_000);
  return bytes;
}
