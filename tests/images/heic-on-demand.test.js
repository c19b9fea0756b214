// Under Node the HEIC decoder's files are not touched until such a file arrives.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../tools/setup/files.js';
import { distDir } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { bytesOf } from './pictures.js';

const { everywhere } = JSON.parse(readFileSync(new URL('file-cases.json', import.meta.url)));

test('a package without the HEIC decoder reads other images, and names the file that HEIC needs', async () => {
  const folder = temporaryFolder();
  cpSync(distDir, join(folder, 'dist'), { recursive: true, filter: (path) => !/(heic|libheif)\.\w+$/.test(path) });
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  const { readImage } = await import(pathToFileURL(join(folder, 'dist/tasks.js')).href);

  const { width, height } = await readImage(bytesOf(everywhere['Display P3 JPEG'].file));
  assert.deepEqual([width, height], [12, 8]);
  await assert.rejects(readImage(bytesOf(everywhere.HEIC.file)), {
    code: 'UNSUPPORTED',
    message: /Reading HEIC needs file:.*(heic|libheif)\.\w+, which did not load/,
  });
});
