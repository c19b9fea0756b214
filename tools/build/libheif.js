// Copies libheif, which decodes HEIC, into dist/. It is under the LGPL, so it stays in files that a user can replace.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJson, root, writeIfChanged } from '../setup/files.js';

const PACKAGE = join(root, 'node_modules/libheif-js');

const read = (name, encoding) => readFileSync(join(PACKAGE, 'libheif-wasm', name), encoding);

export function copyLibheif(dist) {
  const { version } = readJson(join(PACKAGE, 'package.json'));
  const origin = `libheif-js ${version}: libheif and libde265 compiled to WebAssembly, under the GNU LGPL version 3.`;
  // Without `process` the script takes its path for browsers, which needs no `require`, under Node too.
  const script = [
    `/*! ${origin} See libheif.LICENSE.txt. */`,
    'const process = undefined;',
    read('libheif.js', 'utf8'),
  ];
  writeIfChanged(join(dist, 'libheif.js'), `${script.join('\n')}\nexport default libheif;\n`);
  writeIfChanged(join(dist, 'libheif.wasm'), read('libheif.wasm'));
  const notice = `libheif.js and libheif.wasm are from ${origin}
The binary is unchanged. The script has two lines before it and one after it, which make it an ES module.
You may replace both with a build of your own. The sources are at:

  https://github.com/catdad-experiments/libheif-js
  https://github.com/strukturag/libheif
  https://github.com/strukturag/libde265
`;
  writeIfChanged(join(dist, 'libheif.LICENSE.txt'), `${notice}\n${read('LICENSE', 'utf8')}`);
}
