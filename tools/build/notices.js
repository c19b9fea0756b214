// Collects the licences of other people's code that ends up in dist/.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ToolError } from '../setup/commands.js';
import { readJson, root } from '../setup/files.js';

/** npm packages whose headers are compiled into the engine. */
const ENGINE_PACKAGES = ['protozero'];

function notice(name) {
  const folder = join(root, 'node_modules', name);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new ToolError(`${name} is bundled but has no licence file to pass on.`);
  const texts = files.sort().map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return `${name} ${readJson(join(folder, 'package.json')).version}\n\n${texts.join('\n\n')}\n`;
}

/** `inputs` are the paths of the bundled source files. */
export function licenceNotices(inputs, { withEngine = false } = {}) {
  const bundled = inputs.flatMap((path) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  const names = [...new Set([...bundled, ...(withEngine ? ENGINE_PACKAGES : [])])].sort();
  const runtime = withEngine ? [readFileSync(new URL('emscripten-notice.txt', import.meta.url), 'utf8')] : [];
  const beside = withEngine ? ['libheif.js and libheif.wasm are under the LGPL: see libheif.LICENSE.txt.\n'] : [];
  return [...names.map(notice), ...runtime, ...beside].join(`\n${'-'.repeat(80)}\n\n`);
}
