// Reads half floats, for which Node 20 has no typed array.

function fromHalf(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (fraction + 1024) * 2 ** (exponent - 25));
}

let table: Float32Array | undefined;

export function widenHalves(halves: Uint16Array): Float32Array {
  const byBits = (table ??= new Float32Array(2 ** 16).map((_, bits) => fromHalf(bits)));
  const values = new Float32Array(halves.length);
  for (let at = 0; at < values.length; at++) values[at] = byBits[halves[at]];
  return values;
}
