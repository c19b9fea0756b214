// Sizes, boxes and masks are those of the photo as its orientation shows it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import sharp from 'sharp';
import { importPackage } from '../support/package.js';
import { asFiles, boxesOf, photo, picture, png, vocXml } from './annotated.js';
import { range, refusal } from './files.js';

const { listPhotos } = await importPackage('data');

const list = (files, options) => listPhotos(asFiles(files), options);
const sizeOf = async (file) => (await list({ 'a.jpg': file, 'a.txt': '0 0.5 0.5 1 1' })).photos[0].size;

/** As stored: 8 by 6, with a block from 1, 0 to 4, 2. */
const block = range(48).map((at) => Number(at % 8 >= 1 && at % 8 < 4 && at < 16));
const storedXml = vocXml([['cat', 1, 0, 4, 2]]);
const quarterTurn = await photo(8, 6, 6);

test('annotations of the stored pixels are turned as sharp turns those', async () => {
  const mask = await png(8, block);
  for (const orientation of range(8, 1)) {
    const tagged = await picture(8, block).withMetadata({ orientation }).png().toBuffer();
    const { data, info } = await sharp(tagged, { autoOrient: true, ignoreIcc: true })
      .extractChannel(0)
      .raw()
      .toBuffer({ resolveWithObject: true });
    const inside = range(48).filter((at) => data[at] > 0);
    const [[x, y], [right, bottom]] = [inside[0], inside.at(-1)].map((at) => [
      at % info.width,
      Math.floor(at / info.width),
    ]);
    // The second photo shows that the tool ignored the tag.
    const photos = { 'images/a.jpg': await photo(8, 6, orientation), 'images/b.jpg': quarterTurn };

    const ofBoxes = await list({ ...photos, 'images/a.xml': storedXml, 'images/b.xml': storedXml });
    assert.equal(boxesOf(ofBoxes)[0], `a.jpg, cat ${x} ${y} ${right + 1 - x} ${bottom + 1 - y}`);
    const expected = {
      data: Uint8Array.from(data, (value) => Number(value > 0)),
      width: info.width,
      height: info.height,
    };
    for (const own of [mask, tagged]) {
      const ofMasks = await list({ ...photos, 'masks/a.png': own, 'masks/b.png': mask });
      assert.deepEqual(await ofMasks.photos[0].mask(), expected, `orientation ${orientation}`);
    }
  }
});

test('annotations are taken as upright unless a size shows otherwise, and a doubt is refused', async () => {
  const uprightXml = vocXml([['cat', 1, 0, 4, 2]], { width: 6, height: 8 });
  const files = { 'a.jpg': await photo(8, 6, 3), 'a.xml': storedXml, 'b.jpg': quarterTurn, 'b.xml': uprightXml };
  assert.deepEqual(boxesOf(await list(files)), ['a.jpg, cat 1 0 3 2', 'b.jpg, cat 1 0 3 2']);
  await assert.rejects(
    list({ ...files, 'c.jpg': quarterTurn, 'c.xml': storedXml }),
    refusal(/^An image.*a\.jpg is turned.*both ways/s),
  );
  const mixed = {
    'a.jpg': await photo(80, 60, 6),
    'a.xml': vocXml([['cat', 0, 50, 9, 75]], { width: 80, height: 60 }),
  };
  await assert.rejects(list(mixed), refusal(/fit only the photo as its EXIF tag turns it/));
});

test('each format gives the size that its decoder gives', async () => {
  for (const format of ['jpeg', 'png', 'webp', 'tiff', 'avif']) {
    const file = await picture(8, block).withMetadata({ orientation: 6 }).toFormat(format).toBuffer();
    const { width, height } = (await sharp(file, { autoOrient: true }).raw().toBuffer({ resolveWithObject: true }))
      .info;
    assert.deepEqual(await sizeOf(file), { width, height }, format);
  }
  const { everywhere } = JSON.parse(readFileSync(new URL('../images/file-cases.json', import.meta.url)));
  for (const [name, { file, size }] of Object.entries(everywhere)) {
    assert.deepEqual(Object.values(await sizeOf(Buffer.from(file, 'base64'))), size, name);
  }
});
