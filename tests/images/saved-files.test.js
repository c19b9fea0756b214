// Image files as people save them, under Node.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import sharp from 'sharp';
import { convletJson } from '../cli/convlet.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { bytesOf } from './pictures.js';
import { idleModels, openReaders } from './readers.js';
import { assertNear, cases, ROUNDING, testSavedFiles } from './saved-files.js';

const convlet = await importPackage();
const readers = await openReaders(convlet, await importPackage('tasks'));
after(() => readers.dispose());

testSavedFiles((reader, bytes) => readers[reader](bytes), { ...cases.everywhere, ...cases.underNode });

for (const [name, file] of Object.entries(cases.withoutRange)) {
  test(`a ${name} is refused`, () =>
    assert.rejects(readers.input(bytesOf(file)), {
      code: 'INVALID_DATA',
      message: /which values are black and white/,
    }));
}

test('float.tif is a picture', { skip: skipWithoutFixtures() }, async () => {
  const { rgb } = await readers.input(fixturePath('small/float.tif'));
  // By Pillow and NumPy: the floats times 255, rounded.
  assert.deepEqual([Math.min(...rgb), Math.max(...rgb), rgb.reduce((a, b) => a + b) / 3], [0, 233, 576861]);
});

test('the commands write pictures that look as their input does', async () => {
  const folder = temporaryFolder();
  for (const [name, file] of Object.entries(await idleModels(convlet)))
    writeFileSync(join(folder, `${name}.onnx`), file);
  for (const [command, model, photo, name] of [
    ['upscale', 'upscaler.onnx', 'photo.jfif', 'Adobe RGB JPEG'],
    ['remove-background', 'remover.onnx', 'photo.HEIC', 'Display P3 HEIC'],
  ]) {
    const { file, shown } = cases.everywhere[name];
    writeFileSync(join(folder, photo), bytesOf(file));
    const { output } = await convletJson(folder, [command, photo, '--model', model]);
    assertNear(await sharp(join(folder, output)).removeAlpha().raw().toBuffer(), bytesOf(shown), ROUNDING.shown);
  }
});
