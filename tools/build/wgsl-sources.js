// Gives esbuild the module `wgsl-sources`: the text of each .wgsl file, without comments, by its path in shaders/.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles, root } from '../setup/files.js';
import { stripShader } from './shader-text.js';

function readSources() {
  const folder = join(root, 'shaders');
  const textOf = (path) => stripShader(readFileSync(join(folder, path), 'utf8')).replace(/\n+/g, '\n');
  return Object.fromEntries(listFiles(folder, /\.wgsl$/).map((path) => [path.replace(/\.wgsl$/, ''), textOf(path)]));
}

export const wgslSources = {
  name: 'wgsl-sources',
  setup(build) {
    build.onResolve({ filter: /^wgsl-sources$/ }, ({ path }) => ({ path, namespace: 'wgsl' }));
    build.onLoad({ filter: /./, namespace: 'wgsl' }, () => ({
      contents: `export default ${JSON.stringify(readSources())};`,
    }));
  },
};
