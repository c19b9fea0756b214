// The files, buffers and URLs of an iframe are read like the page's own.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { folderOf, idx, range } from '../data/files.js';
import { openBrowser } from '../support/browser.js';

const folder = folderOf({
  'set.zip': zipSync({ 'images.gz': gzipSync(idx([2, 2, 2], range(8))), labels: idx([2], [1, 0]) }),
});

let session;
before(async () => {
  const headers = { 'content-security-policy': "default-src 'self' data:; script-src 'self' 'wasm-unsafe-eval'" };
  session = await openBrowser({ webgl: 'none', mounts: { '/files/': folder }, headers });
  await session.page.evaluate(() => {
    const frame = document.body.appendChild(document.createElement('iframe')).contentWindow;
    /** The file at `path` in each form, made by the frame. */
    window.formsOf = async (path) => {
      const url = new frame.URL(path, location.href);
      const bytes = frame.Uint8Array.from(new Uint8Array(await (await fetch(url)).arrayBuffer()));
      const file = new frame.File([bytes], path.split('/').at(-1));
      const transfer = new frame.DataTransfer();
      transfer.items.add(file);
      return [url, bytes, bytes.buffer, new frame.Blob([bytes]), file, frame.Array.of(file), transfer.files];
    };
  });
});
after(() => session?.close());

test('load and inspect', async () => {
  const [own, ...others] = await session.page.evaluate(async () => {
    const { inspect, load } = await import('/dist/index.js');
    const path = '/tests/samples/model-v1.onnx';
    const results = [];
    for (const source of [path, ...(await window.formsOf(path))]) {
      const model = await load(source, { backend: 'wasm' });
      results.push([model.labels, model.inputs, await inspect(source)]);
      await model.dispose();
    }
    return results;
  });
  assert.deepEqual(others, Array(7).fill(own));
});

test('readData, from a zip under a strict content security policy', async () => {
  const results = await session.page.evaluate(async () => {
    const { readData } = await import('/dist/data.js');
    const sets = await Promise.all((await window.formsOf('/files/set.zip')).map((source) => readData(source)));
    return sets.map(({ inputs, targets }) => [[...inputs.data], [...targets]]);
  });
  assert.deepEqual(results, Array(7).fill([range(8), [1, 0]]));
});
