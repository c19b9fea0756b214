// A pinned model is downloaded once and checked; offline, the error says how to supply it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { serve } from '../sources/server.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { blurFile } from './synthetic.js';

const { isDownloaded, loadDetector, loadUpscaler, pretrained } = await importPackage('tasks');
const file = await blurFile(await importPackage(), 3);
const sha256 = createHash('sha256').update(file).digest('hex');

async function assertLoads(pin, options) {
  const upscaler = await loadUpscaler(pin, { threads: 1, ...options });
  await upscaler.dispose();
  assert.equal(upscaler.scale, 3);
}

test('the second load needs no download, unless the cached copy is damaged', async (t) => {
  const { origin, requests } = await serve(t, { '/blur.onnx': file });
  const [pin, cacheFolder] = [{ url: `${origin}/blur.onnx`, sha256 }, join(temporaryFolder(), 'new')];
  let last;
  assert.equal(await isDownloaded(pin, { cacheFolder }), false);
  await assertLoads(pin, { cacheFolder, onProgress: (progress) => (last = progress) });
  assert.deepEqual(last, { file: pin.url, loaded: file.length, total: file.length });
  await assertLoads(pin, { cacheFolder });
  assert.equal(await isDownloaded(pin, { cacheFolder }), true);
  assert.equal(requests.length, 1);

  assert.deepEqual(readdirSync(cacheFolder), [`${sha256.slice(0, 12)}-blur.onnx`]);
  writeFileSync(join(cacheFolder, readdirSync(cacheFolder)[0]), file.subarray(1));
  await assertLoads(pin, { cacheFolder });
  await assertLoads(pin, { cacheFolder });
  assert.equal(requests.length, 2);
});

test('another file than the pinned one is neither used nor kept', async (t) => {
  const { origin } = await serve(t, { '/blur.onnx': file });
  const cacheFolder = temporaryFolder();
  await assert.rejects(loadUpscaler({ url: `${origin}/blur.onnx`, sha256: '0'.repeat(64) }, { cacheFolder }), {
    code: 'CHECKSUM_MISMATCH',
  });
  assert.deepEqual(readdirSync(cacheFolder), []);
});

test("following the offline error's advice works", async (t) => {
  const { origin } = await serve(t, { '/blur.onnx': (response) => response.destroy() });
  const [pin, cacheFolder] = [{ url: `${origin}/blur.onnx`, sha256 }, temporaryFolder()];
  const { code, message } = await loadUpscaler(pin, { cacheFolder }).catch((error) => error);
  const [, url, path] = /offline, fetch (\S+) .* save it as (.*)\.$/.exec(message);
  assert.deepEqual([code, url], ['IO_ERROR', pin.url]);
  writeFileSync(path, file);
  await assertLoads(pin, { cacheFolder });
});

test('a name stands for its pinned URL, and only in its own task', async (t) => {
  const { mock } = t.mock.method(globalThis, 'fetch', () => Promise.reject(new TypeError('offline')));
  const cacheFolder = temporaryFolder();
  await assert.rejects(loadUpscaler('yolox-nano', { cacheFolder }), {
    code: 'INVALID_OPTION',
    message: /loadDetector/,
  });
  await assert.rejects(loadDetector('yolox-nano', { cacheFolder }), {
    code: 'IO_ERROR',
    message: /save it as .*yolox_nano\.onnx/,
  });
  assert.deepEqual(
    mock.calls.map((call) => call.arguments[0]),
    [pretrained['yolox-nano'].url],
  );
});
