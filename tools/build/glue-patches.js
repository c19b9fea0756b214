// Changes to the script that Emscripten writes beside each engine, its glue. Another version of Emscripten may write
// other text, so each change names the text that it relies on, and the build fails if that is gone.
import { join } from 'node:path';
import { ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';

/** An entry without a `replacement` only checks for text on which the file in its name relies. */
const PATCHES = [
  {
    // Vite's server would try to resolve the imports of Node's modules, even in an asset.
    name: "hide the imports of Node's modules",
    pattern: /\bimport\((?=["'])/g,
    replacement: 'importUnderNode(',
  },
  {
    // The minifier of webpack 5.114 swaps the two pops with which Embind takes a destructor and its argument.
    name: 'take a destructor and its argument in one call',
    pattern: /var ptr ?= ?destructors\.pop\(\);\s*var del ?= ?destructors\.pop\(\);/g,
    replacement: 'var [del, ptr] = destructors.splice(-2);',
  },
  {
    // The same minifier refuses a top-level await.
    name: 'wrap the top-level await',
    needsThreads: true,
    pattern: /(export default \w+;)([^]*\bawait\b[^]*)$/g,
    replacement: '$1 (async () => { $2 \n})();',
  },
  {
    name: "start Node's workers without its flags (src/bindings/node_worker.js)",
    needsThreads: true,
    pattern: /\bvar worker_threads ?=[^]*\bconst Worker ?=[^]*\bnew Worker\(/,
  },
  {
    name: 'reuse the numbers of GL objects (src/backend/webgl/context.cpp)',
    pattern: /\bGL\.getNewId\(/,
  },
];

/** Returns the glue of `flavour` as it is bundled into the package. */
export function patchGlue(script, flavour) {
  let patched = script;
  for (const { name, needsThreads, pattern, replacement } of PATCHES) {
    if (needsThreads && !flavour.endsWith('-threads')) continue;
    if (patched.search(pattern) < 0) {
      throw new ToolError(
        `The patch "${name}" no longer applies: Emscripten's script for ${flavour} has no match for ${pattern}. ` +
          'Update or remove it in tools/build/glue-patches.js.',
      );
    }
    if (replacement) patched = patched.replace(pattern, replacement);
  }
  return `import { importUnderNode } from ${JSON.stringify(join(root, 'src/js/node.ts'))};\n${patched}`;
}
