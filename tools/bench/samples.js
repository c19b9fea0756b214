// Seeded images that a network can learn: a pattern or a colour for each class, under noise.

/** The side of the squares of one class in a mask. */
const PATCH = 12;

/** Bytes from a linear congruential generator; its top bits are random enough for this. */
function byteStream(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => (state = Math.imul(state, 1664525) + 1013904223) >>> 24;
}

function patchyMasks(count, [height, width], randomClass) {
  const masks = new Int32Array(count * height * width);
  for (let at = 0; at < masks.length; at++) {
    const [x, y] = [at % width, Math.floor(at / width) % height];
    if (y % PATCH > 0) masks[at] = masks[at - width];
    else masks[at] = x % PATCH > 0 ? masks[at - 1] : randomClass();
  }
  return masks;
}

/**
 * Returns `{ pixels, shape, labels }`, with a label for each image or, if `labelsPixels`, for each pixel. The patterns
 * are the same for every seed.
 */
export function makeSamples({ input, classes, labelsPixels }, count, seed) {
  const size = labelsPixels ? input[2] : input.reduce((a, b) => a * b);
  const patterns = Uint8Array.from({ length: classes * size }, byteStream(0));
  const random = byteStream(seed + 1);
  const randomClass = () => random() % classes;
  const labels = labelsPixels
    ? patchyMasks(count, input, randomClass)
    : Int32Array.from({ length: count }, randomClass);
  const pixels = new Uint8Array(labels.length * size);
  labels.forEach((label, at) => {
    for (let i = 0; i < size; i++) pixels[at * size + i] = (patterns[label * size + i] + random()) >> 1;
  });
  // Some wrong labels keep the loss from reaching zero, where gradients are not those of real training.
  for (let at = 0; at < labels.length; at += 8) labels[at] = randomClass();
  return { pixels, shape: [count, ...input], labels };
}
