// The published graph models that the tests run, and the photo that they run on.
import { join } from 'node:path';
import sharp from 'sharp';
import { root } from '../../tools/setup/files.js';
import { fixturePath } from '../support/fixtures.js';

export const publishedFolder = join(root, 'node_modules/@vladmandic/human/models');

export const publishedPath = (name, extension = 'json') => join(publishedFolder, `${name}.${extension}`);

const WHOLE = { left: 0, top: 0, size: 512 };
const FACE = { left: 145, top: 40, size: 160 };
const unit = (byte) => byte / 255;

/** Without `scale`, a model takes integers. */
export const PUBLISHED = {
  blazeface: { side: 256, part: WHOLE, scale: (byte) => byte / 127.5 - 1 },
  facemesh: { side: 192, part: FACE, scale: unit },
  'movenet-lightning': { side: 192, part: WHOLE },
  antispoof: { side: 128, part: FACE, scale: unit },
  centernet: { side: 512, part: WHOLE, scale: (byte) => byte },
  emotion: { side: 64, part: FACE, scale: unit, channels: 1 },
  faceres: { side: 224, part: FACE, scale: (byte) => byte },
  'handlandmark-lite': { side: 224, part: WHOLE, scale: unit },
  handtrack: { side: 320, part: WHOLE },
  iris: { side: 64, part: FACE, scale: unit },
  liveness: { side: 32, part: FACE, scale: unit },
};

/** They run on every back end, and in ONNX Runtime. */
export const FOREMOST = ['blazeface', 'facemesh', 'movenet-lightning'];

/** It takes the nearest pixels, so that it does not depend on any library's resizing. */
export async function photoInput(name) {
  const { side, part, scale, channels = 3 } = PUBLISHED[name];
  const pixels = await sharp(fixturePath('photos/astronaut.png')).removeAlpha().raw().toBuffer();
  const source = (at) => Math.floor((at * part.size) / side);
  const bytes = Int32Array.from({ length: side * side * channels }, (_, at) => {
    const pixel = Math.floor(at / channels);
    const [y, x] = [part.top + source(Math.floor(pixel / side)), part.left + source(pixel % side)];
    return pixels[(y * WHOLE.size + x) * 3 + (at % channels)];
  });
  return { data: scale ? Float32Array.from(bytes, scale) : bytes, shape: [1, side, side, channels] };
}

const MOST_STORED = 600;

/** All of a small output, and of a large one values from all over it. */
export const sampleOf = (data) =>
  data.length <= MOST_STORED
    ? data
    : Array.from({ length: MOST_STORED }, (_, at) => data[(at * 1_000_003) % data.length]);
