// Brings pixels whose file names wider primaries, and holds no profile, to sRGB.
import type { Pixels } from '../../types.js';

/** From linear light to sRGB's, row by row, by the code point of ITU-T H.273. */
const TO_SRGB: Record<number, number[] | undefined> = {
  // BT.2020
  9: [1.6605, -0.5876, -0.0728, -0.1246, 1.1329, -0.0083, -0.0182, -0.1006, 1.1187],
  // Display P3
  12: [1.2249, -0.2249, 0, -0.0421, 1.0421, 0, -0.0196, -0.0786, 1.0983],
};

const toLinear = (value: number) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
const fromLinear = (light: number) => (light <= 0.0031308 ? 12.92 * light : 1.055 * light ** (1 / 2.4) - 0.055);

/** In place. Other primaries are sRGB's, near them, or not stated. */
export function convertPrimaries({ data }: Pixels, primaries: number): void {
  const matrix = TO_SRGB[primaries];
  if (!matrix) return;
  const light = Float32Array.from({ length: 256 }, (_, byte) => toLinear(byte / 255));
  const clamped = new Uint8ClampedArray(data.buffer, data.byteOffset, data.length);
  for (let at = 0; at < data.length; at += 4) {
    const red = light[data[at]];
    const green = light[data[at + 1]];
    const blue = light[data[at + 2]];
    for (let row = 0; row < 3; row++) {
      clamped[at + row] =
        255 * fromLinear(matrix[3 * row] * red + matrix[3 * row + 1] * green + matrix[3 * row + 2] * blue);
    }
  }
}
