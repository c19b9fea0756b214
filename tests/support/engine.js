// The engine module itself, below the package, for tests under Node.
import { importPackage } from './package.js';

/** The best flavour that every supported Node runs. */
export async function loadEngine(flavour = 'simd-threads') {
  return (await importPackage(`${flavour}.engine`)).default();
}
