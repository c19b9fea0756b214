// Seeded images that a network can learn: a pattern for each class, under noise.

/** Bytes from a linear congruential generator; its top bits are random enough for this. */
function byteStream(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => (state = Math.imul(state, 1664525) + 1013904223) >>> 24;
}

/** Returns `{ pixels, shape, labels }`. The patterns are the same for every seed. */
export function makeSamples({ input, classes }, count, seed) {
  const size = input.reduce((a, b) => a * b);
  const patterns = Uint8Array.from({ length: classes * size }, byteStream(0));
  const random = byteStream(seed + 1);
  const labels = Int32Array.from({ length: count }, () => random() % classes);
  const pixels = new Uint8Array(count * size);
  labels.forEach((label, sample) => {
    for (let i = 0; i < size; i++) pixels[sample * size + i] = (patterns[label * size + i] + random()) >> 1;
  });
  // Some wrong labels keep the loss from reaching zero, where gradients are not those of real training.
  for (let sample = 0; sample < count; sample += 8) labels[sample] = random() % classes;
  return { pixels, shape: [count, ...input], labels };
}
