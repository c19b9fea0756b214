// The page takes photos as phones and browsers save them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { bytesOf } from '../images/pictures.js';
import { assertNear, cases } from '../images/saved-files.js';
import { button, downloadFrom, visit } from './visitor.js';

/** Systems often give no type for these. */
const picked = (name, bytes) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(bytes) });
const means = async (image) => (await image.stats()).channels.slice(0, 3).map(({ mean }) => mean);

const keptDecoderFiles = (page) =>
  page.evaluate(async () => {
    const requests = await (await caches.open((await caches.keys())[0])).keys();
    return requests.map(({ url }) => url.split('/').at(-1)).filter((name) => /^(heic|libheif)\.(js|wasm)$/.test(name));
  });

test('an upscaled photo looks as the original does, and the HEIC decoder is fetched and kept only for HEIC', async (t) => {
  const { page, requests } = await visit(t, { webgl: 'none' });
  await page.getByRole('link', { name: 'Photo tools' }).click();
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.reload();
  await page.getByLabel('Tool', { exact: true }).selectOption('Upscale 2×');
  assert.match(await page.getByLabel('Choose a photo').getAttribute('accept'), /\.heic.*\.jfif/);

  async function assertKeepsLook(name, { file, shown }) {
    await page.getByLabel('Choose a photo').setInputFiles(picked(name, bytesOf(file)));
    await button(page, 'Download the result').waitFor({ state: 'detached' });
    await page.waitForFunction(() => document.querySelector('.before')?.naturalWidth === 12);
    await button(page, 'Run').click();
    const result = sharp(await downloadFrom(page, 'Download the result'));
    const expected = sharp(bytesOf(shown), { raw: { width: 12, height: 8, channels: 3 } });
    // The model moves the mean a little. Ignoring the profile moves it by 8 or more.
    assertNear(await means(result), await means(expected), 3);
  }

  await assertKeepsLook('photo.jfif', cases.everywhere['Adobe RGB JPEG']);
  assert.deepEqual(
    [requests.filter((url) => /(heic|libheif)\.(js|wasm)$/.test(url)), await keptDecoderFiles(page)],
    [[], []],
  );
  await assertKeepsLook('IMG_1.HEIC', cases.everywhere['Display P3 HEIC']);
  assert.deepEqual((await keptDecoderFiles(page)).sort(), ['heic.js', 'libheif.js', 'libheif.wasm']);
});
