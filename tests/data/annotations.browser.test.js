// A list of Files with annotations reads in a browser as it does under Node.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { distDir } from '../support/package.js';
import { palettePng, photo, picture, vocXml } from './annotated.js';
import { range } from './files.js';

/** It runs on both sides. */
async function readAll([entry, contents]) {
  const { listPhotos, readData } = await import(entry);
  const files = contents.map(([path, bytes]) => new File([Uint8Array.from(bytes)], path));
  const results = {};
  for (const [kind, targetKind] of Object.entries({ boxes: 'boxes', masks: 'classes' })) {
    const { labels, photos } = await listPhotos(files, { kinds: [kind] });
    const { inputs, targets } = await readData(files, { targetKind });
    const sizes = photos.map(({ size }) => size);
    results[kind] = { labels, sizes, pixels: [...inputs.data], targets: [...targets.data] };
  }
  return results;
}

test('VOC boxes and palette masks of a turned photo are the same in a browser', async (t) => {
  const files = {
    'JPEGImages/a.png': await picture(3, range(6, 100)).withMetadata({ orientation: 6 }).png().toBuffer(),
    'Annotations/a.xml': vocXml([['cat', 0, 0, 2, 1]], { width: 3, height: 2 }),
    'JPEGImages/b.jpg': await photo(3, 2, 6),
    'Annotations/b.xml': vocXml([], { width: 2, height: 3 }),
    'SegmentationClass/a.png': palettePng(3, [2, 2, 255, 0, 0, 1]),
  };
  const contents = Object.entries(files).map(([path, content]) => [path, [...Buffer.from(content)]]);
  const underNode = await readAll([`${distDir}/data.js`, contents]);
  assert.deepEqual(underNode.boxes.targets, [1, 0, 1, 2, 0, 0, 0, 0, 0, -1]);
  assert.deepEqual(underNode.masks.targets, [0, 2, 0, 2, 1, 255]);

  const session = await openBrowser({ webgl: 'none' });
  t.after(() => session.close());
  assert.deepEqual(await session.page.evaluate(readAll, ['/dist/data.js', contents]), underNode);
});
