// The engine module itself, below the package and linked with src/probe, for tests under Node.
import { importPackage } from './package.js';

/** The best flavour that every supported Node runs. */
export async function loadEngine() {
  return (await importPackage('probe/simd-threads.engine')).default();
}
