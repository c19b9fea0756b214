// Seeded numbers and the comparison of tensors. It runs in pages too, so it imports nothing from Node.

/** A generator of numbers in [0, 1). */
export function seededRandom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 8) / 2 ** 24;
  };
}

export const elementCount = (shape) => shape.reduce((count, size) => count * size, 1);

export function randomFloats(random, count, low = -1, high = 1) {
  const values = new Float32Array(count);
  for (let i = 0; i < count; i++) values[i] = low + (high - low) * random();
  return values;
}

/**
 * Throws unless each value is within `tolerance` times the largest finite expected magnitude. Infinities and NaNs must
 * match as they are.
 */
export function assertClose(actual, expected, tolerance, what = 'values') {
  if (actual.length !== expected.length) throw new Error(`${what}: ${actual.length} values, not ${expected.length}`);
  let scale = 0;
  for (const value of expected) if (Number.isFinite(value)) scale = Math.max(scale, Math.abs(value));
  for (let i = 0; i < expected.length; i++) {
    const close = Number.isFinite(expected[i])
      ? Math.abs(actual[i] - expected[i]) <= tolerance * scale
      : Object.is(actual[i], expected[i]);
    if (!close) throw new Error(`${what}[${i}] is ${actual[i]}, not ${expected[i]} (largest expected: ${scale})`);
  }
}
