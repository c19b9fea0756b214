// Work that WebGL cannot do goes to wasm and gives the same numbers, so a test of WebGL must ask where it ran.
// It runs in pages too.

/** Throws unless all of the model's latest job ran on `backend`. */
export function assertRanOn(backend, { placement }) {
  if (placement[backend] !== 1) throw new Error(`Not all on ${backend}: ${JSON.stringify(placement)}`);
}
