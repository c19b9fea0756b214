import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import sharp from 'sharp';
import { startServer } from '../../tools/server/static-server.js';
import { folderOf, plain, plainPng } from '../data/files.js';
import { openBrowser } from '../support/browser.js';
import { importPackage } from '../support/package.js';
import { bytesOf, noise, UPRIGHT } from './pictures.js';

const cases = JSON.parse(readFileSync(new URL('image-cases.json', import.meta.url)));

const rawOf = ({ data, width, height }) => sharp(data, { raw: { width, height, channels: 4 } }).removeAlpha();
const folder = folderOf({
  'set/猫/wide.PNG': await rawOf(noise(9, 2100)).png().toBuffer(),
  'set/zebra/tall.png': await rawOf(noise(2100, 9)).png().toBuffer(),
  'set/zebra/.DS_Store': 'x',
  'dot.png': await plainPng(9),
  'photo.jpg': await rawOf(noise(300, 400)).resize(4000, 3000).jpeg().toBuffer(),
});

let session;
let page;
before(async () => {
  session = await openBrowser({ webgl: 'none', mounts: { '/files/': folder } });
  page = session.page;
  await page.evaluate(async () => {
    const { sequential } = await import('/dist/index.js');
    Object.assign(window, await import('/tests/images/pictures.js'), await import('/dist/data.js'));
    /** Gives a function from an image to the bytes that a model of that input sees. */
    window.inputOf = async (input) => {
      const model = await sequential({ input, layers: [{ type: 'flatten', name: 'flat' }] }, { backend: 'wasm' });
      return async (image) =>
        Array.from((await model.activations(image)).flat.data, (value) => Math.round(255 * value));
    };
  });
});
after(() => session?.close());

test('opaque files give their stored pixels, as under Node', async () => {
  const seen = await page.evaluate(async (opaque) => {
    const see = await window.inputOf([6, 9, 4]);
    const results = {};
    for (const [name, { file }] of Object.entries(opaque)) results[name] = await see(window.bytesOf(file));
    return results;
  }, cases.opaque);
  for (const [name, { rgba }] of Object.entries(cases.opaque)) assert.deepEqual(seen[name], [...bytesOf(rgba)], name);
});

test('a JPEG is upright in all eight orientations, as a file and as an element', async () => {
  const seen = await page.evaluate(async (files) => {
    const see = await window.inputOf([20, 40, 4]);
    const blobs = files.map((file) => new Blob([window.bytesOf(file)]));
    const elements = blobs.map((blob) => Object.assign(new Image(), { src: URL.createObjectURL(blob) }));
    const results = [];
    for (const image of [...blobs, ...elements]) {
      results.push(window.quarters({ data: Uint8Array.from(await see(image)), width: 40, height: 20 }));
    }
    return results;
  }, cases.oriented);
  assert.deepEqual(seen, Array(16).fill(UPRIGHT));
});

test('half-transparent red keeps its colour and its alpha', async () => {
  const seen = await page.evaluate(
    async (file) => (await window.inputOf([4, 4, 4]))(window.bytesOf(file)),
    cases.halfRed,
  );
  assert.deepEqual(seen.slice(0, 4), [255, 0, 0, 128]);
});

test('a black 7 gives the same input on a transparent canvas and a white one, at pixel ratios 1 and 3', async () => {
  const [clear1, white1, clear3, white3] = await page.evaluate(async () => {
    const see = await window.inputOf([28, 28, 1]);
    const results = [];
    for (const [ratio, background] of [1, 3].flatMap((ratio) => [
      [ratio, 'transparent'],
      [ratio, 'white'],
    ])) {
      const canvas = Object.assign(document.createElement('canvas'), { width: 280 * ratio, height: 280 * ratio });
      const context = Object.assign(canvas.getContext('2d'), { fillStyle: background, lineWidth: 24 });
      context.scale(ratio, ratio);
      context.fillRect(0, 0, 280, 280);
      context.stroke(new Path2D('M60 60 H220 L120 240'));
      results.push(await see(canvas));
    }
    return results;
  });
  const gap = (a, b) => Math.max(...a.map((value, i) => Math.abs(value - b[i])));
  assert.deepEqual([Math.min(...clear1), Math.max(...clear1)], [0, 255]);
  assert.deepEqual([gap(clear1, white1), gap(clear3, white3)], [0, 0]);
  // The browser's own antialiasing differs between the two sizes.
  assert.ok(gap(clear1, clear3) <= 4, `they differ by ${gap(clear1, clear3)}`);
});

test('bitmaps, video frames and image data are read, and stay usable', async () => {
  const seen = await page.evaluate(async () => {
    const see = await window.inputOf([1, 1, 3]);
    const data = new ImageData(Uint8ClampedArray.of(9, 80, 200, 255), 1);
    const bitmap = await createImageBitmap(data);
    const results = [];
    for (const image of [data, bitmap, new VideoFrame(bitmap, { timestamp: 0 })])
      results.push(await see(image), await see(image));
    return results;
  });
  assert.deepEqual(seen, Array(6).fill([9, 80, 200]));
});

test('a canvas that is drawn on again gives each call the picture of its moment', async () => {
  const seen = await page.evaluate(async () => {
    const see = await window.inputOf([1, 1, 1]);
    const context = new OffscreenCanvas(4, 4).getContext('2d');
    const calls = [10, 120, 250].map((level) => {
      context.fillStyle = `rgb(${level} ${level} ${level})`;
      context.fillRect(0, 0, 4, 4);
      return see(context.canvas);
    });
    context.reset();
    return Promise.all(calls);
  });
  assert.deepEqual(seen, [[10], [120], [250]]);
});

test("an iframe's files, buffers, URLs, canvases and image data are images", async () => {
  const { file, rgba } = cases.opaque['RGB PNG'];
  const seen = await page.evaluate(
    async ([file, rgba]) => {
      const see = await window.inputOf([6, 9, 4]);
      const frame = document.body.appendChild(document.createElement('iframe'));
      const other = frame.contentWindow;
      const bytes = other.Uint8Array.from(window.bytesOf(file));
      const data = new other.ImageData(other.Uint8ClampedArray.from(window.bytesOf(rgba)), 9);
      const canvas = Object.assign(other.document.createElement('canvas'), { width: 9, height: 6 });
      canvas.getContext('2d').putImageData(data, 0, 0);
      const url = new other.URL(`data:image/png;base64,${file}`);
      const images = [bytes, bytes.buffer, new other.File([bytes], 'a.png'), url, data, canvas];
      return Promise.all(images.map(see)).finally(() => frame.remove());
    },
    [file, rgba],
  );
  assert.deepEqual(seen, Array(6).fill([...bytesOf(rgba)]));
});

test('images that cannot be read say why', async () => {
  const other = await startServer({
    mounts: { '/': folder },
    headers: { 'Cross-Origin-Resource-Policy': 'cross-origin' },
  });
  try {
    const seen = await page.evaluate(
      async ([origin, png]) => {
        const see = await window.inputOf([2, 2, 3]);
        const foreign = Object.assign(new Image(), { src: `${origin}/dot.png` });
        await foreign.decode();
        const tainted = document.createElement('canvas');
        tainted.getContext('2d').drawImage(foreign, 0, 0);
        const images = {
          foreign,
          tainted,
          unset: new Image(),
          video: document.createElement('video'),
          empty: new OffscreenCanvas(0, 0),
          page: '/tests/support/blank.html',
          giant: window.giant(window.bytesOf(png)),
          cut: new File([window.bytesOf(png).subarray(0, 60)], 'cut.png'),
          element: document.body,
        };
        const results = {};
        for (const [name, image] of Object.entries(images)) {
          results[name] = await see(image).then(String, (error) => `${error.code} ${error.message}`);
        }
        return results;
      },
      [other.origin, cases.opaque['RGB PNG'].file],
    );
    for (const [name, message] of Object.entries({
      foreign: /^INVALID_DATA.*another origin/,
      tainted: /^INVALID_DATA.*another origin/,
      unset: /^INVALID_DATA.*no picture/,
      video: /^INVALID_DATA.*no frame yet/,
      empty: /^INVALID_DATA.*empty/,
      page: /^IO_ERROR.*blank\.html.*returned HTML/,
      giant: /^LIMIT_EXCEEDED.*60000x60000/,
      cut: /^INVALID_DATA cut\.png.*incomplete PNG/,
      element: /^INVALID_DATA.*no image/,
    })) {
      assert.match(seen[name], message, name);
    }
  } finally {
    await other.close();
  }
});

test("a photo is decoded off the page's thread", async () => {
  const calls = await page.evaluate(async () => {
    const see = await window.inputOf([224, 224, 3]);
    const original = createImageBitmap;
    let count = 0;
    window.createImageBitmap = (...given) => (count++, original(...given));
    const { length } = await see('/files/photo.jpg').finally(() => (window.createImageBitmap = original));
    return { count, length };
  });
  assert.deepEqual(calls, { count: 0, length: 224 * 224 * 3 });
});

test('a picked folder and a directory handle read exactly as the folder does under Node', async () => {
  const { readData } = await importPackage('data');
  const expected = plain(await readData(join(folder, 'set'), { shape: [30, 30] }));
  await page.setContent('<input type="file" webkitdirectory>');
  await page.setInputFiles('input', join(folder, 'set'));
  const results = await page.evaluate(async () => {
    const { files } = document.querySelector('input');
    const root = await navigator.storage.getDirectory();
    for (const file of files) {
      const classFolder = await root.getDirectoryHandle(file.webkitRelativePath.split('/')[1], { create: true });
      await file.stream().pipeTo(await (await classFolder.getFileHandle(file.name, { create: true })).createWritable());
    }
    const sets = [await window.readData(files, { shape: [30, 30] }), await window.readData(root, { shape: [30, 30] })];
    return sets.map(({ inputs, targets, labels }) => ({
      bytes: [...inputs.data],
      shape: inputs.shape,
      targets: [...targets],
      labels,
    }));
  });
  assert.deepEqual(results, [expected, expected]);
});

test('gzipped IDX files are fetched by their URLs', async () => {
  const shape = await page.evaluate(async () => {
    const urls = ['images-idx3', 'labels-idx1'].map((name) => `/data/fashion-mnist/t10k-${name}-ubyte.gz`);
    return (await window.readData(urls)).inputs.shape;
  });
  assert.deepEqual(shape, [1000, 28, 28, 1]);
});
