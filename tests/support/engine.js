// The engine module itself, below the package, for tests under Node.
import { importPackage } from './package.js';

/** The best flavour that every supported Node runs. */
export async function loadEngine() {
  return (await importPackage('simd-threads.engine')).default();
}
