// `load` takes a model and the files beside it from any source, and says which file is at fault.
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readExternalData } from '../../build/js/sources/model-files.js';
import { pathToFileURL } from 'node:url';
import { declare, node, tensor, writeModel } from '../formats/onnx-file.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { layer, sequentialOf } from '../tfjs/models.js';
import { serve } from './server.js';

const { inspect, load } = await importPackage();

const WEIGHTS = Buffer.from(new Float32Array([3]).buffer);

/** y = x * w. The weight is in the file `location`, or in the model if there is none. */
function onnx(location) {
  const entry = [
    [1, 'location'],
    [2, location],
  ];
  const weight = location ? [...tensor('w', [1]), [13, entry], [14, 1]] : tensor('w', [1], [3]);
  const ports = { inputs: [declare('x', [1])], outputs: [declare('y', [1])] };
  return Buffer.from(writeModel({ ...ports, initializers: [weight], nodes: [node('Mul', ['x', 'w'], ['y'])] }));
}

function tfjs(path) {
  const modelTopology = sequentialOf(
    layer('Dense', { name: 'd', units: 1, use_bias: false, batch_input_shape: [null, 1] }),
  );
  return JSON.stringify({
    modelTopology,
    weightsManifest: [{ paths: [path], weights: [{ name: 'd/kernel', shape: [1, 1] }] }],
  });
}

async function assertTriples(source, options) {
  const model = await load(source, { threads: 1, ...options });
  const [{ name, shape }] = model.inputs;
  const outputs = await model
    .run({ [name]: { data: new Float32Array([2]), shape: shape.map(() => 1) } })
    .finally(() => model.dispose());
  assert.deepEqual([...Object.values(outputs)[0].data], [6]);
}

test('bytes, buffers, Blobs and data URLs', async () => {
  const file = onnx();
  const view = Buffer.concat([Buffer.alloc(3), file]).subarray(3);
  for (const source of [
    view,
    new Uint8Array(file).buffer,
    new Blob([file]),
    `data:;base64,${file.toString('base64')}`,
  ]) {
    await assertTriples(source);
  }
  await assert.rejects(load(new Blob([onnx('w.bin')])), { code: 'IO_ERROR', message: /"w\.bin".*list of Files/ });
  for (const stray of [undefined, 7, {}, [], ['model.onnx']])
    await assert.rejects(load(stray), { code: 'INVALID_OPTION' });
});

for (const [name, write] of [
  ['net.onnx', onnx],
  ['model.json', tfjs],
]) {
  test(`${name} with its weights, from a path, a folder, a URL and Files`, async (t) => {
    const [folder, file] = [temporaryFolder(), write('parts/w 1.bin')];
    mkdirSync(join(folder, 'parts'));
    writeFileSync(join(folder, name), file);
    writeFileSync(join(folder, 'metadata.json'), '{}');
    writeFileSync(join(folder, 'parts/w 1.bin'), WEIGHTS);
    for (const source of [folder, join(folder, name), pathToFileURL(join(folder, name))]) await assertTriples(source);
    await assertTriples(new Set([new File([WEIGHTS], 'w 1.bin'), new File([file], name)]));

    const { origin } = await serve(t, { [`/m/${name}`]: file, '/m/parts/w%201.bin': WEIGHTS });
    const reports = [];
    await assertTriples(`${origin}/m/${name}?v=2`, { onProgress: (progress) => reports.push(progress) });
    assert.deepEqual(reports, [
      { file: `${origin}/m/${name}?v=2`, loaded: file.length, total: file.length },
      { file: `${origin}/m/parts/w%201.bin?v=2`, loaded: 4, total: 4 },
    ]);
  });

  test(`the weights of ${name} cannot lie outside its folder`, async (t) => {
    const outer = temporaryFolder();
    mkdirSync(join(outer, 'm'));
    writeFileSync(join(outer, 'w'), WEIGHTS);
    symlinkSync(join(outer, 'w'), join(outer, 'm/link'));
    const routes = { '/w': WEIGHTS };
    const { origin, requests } = await serve(t, routes);
    for (const path of ['../w', 'a/../../w', '..\\w', '/w', `${origin}/w`, '%2e%2e/w', 'link']) {
      writeFileSync(join(outer, 'm', name), (routes[`/m/${name}`] = write(path)));
      const isRefused = ({ code }) => code === 'INVALID_MODEL' || (code === 'IO_ERROR' && /^(%|link)/.test(path));
      await assert.rejects(load(join(outer, 'm')), isRefused, path);
      await assert.rejects(load(`${origin}/m/${name}`), isRefused, path);
    }
    assert.deepEqual(
      requests.filter((url) => !url.startsWith('/m/')),
      [],
    );
  });
}

test('inspect reads each file of a TF.js model once', async (t) => {
  const { origin, requests } = await serve(t, { '/model.json': tfjs('w'), '/w': WEIGHTS });
  assert.equal((await inspect(`${origin}/model.json`)).weightBytes, 4);
  assert.deepEqual(requests, ['/model.json', '/w']);
});

test('errors name the file and the cause', async (t) => {
  const { origin } = await serve(t, {
    '/page.onnx': '<!DOCTYPE html><p>Welcome',
    '/lfs.onnx': 'version https://git-lfs.github.com/spec/v1\n',
    '/cut.onnx': onnx().subarray(0, 30),
    '/dropped.onnx': (response) => response.destroy(),
    '/model.json': tfjs('page.onnx'),
  });
  for (const [path, code, message] of [
    ['page.onnx', 'IO_ERROR', /page\.onnx: it returned HTML/],
    ['model.json', 'IO_ERROR', /page\.onnx: it returned HTML/],
    ['lfs.onnx', 'INVALID_MODEL', /lfs\.onnx is a Git LFS pointer/],
    ['cut.onnx', 'INVALID_MODEL', /cut\.onnx: /],
    ['absent.onnx', 'IO_ERROR', /absent\.onnx: .*404/],
    ['dropped.onnx', 'IO_ERROR', /dropped\.onnx: .*was cut/],
  ]) {
    await assert.rejects(load(`${origin}/${path}`), { code, message });
  }
  const folder = temporaryFolder();
  await assert.rejects(load(join(folder, 'a.onnx')), { code: 'IO_ERROR', message: /a\.onnx: there is no such file/ });
  await assert.rejects(load(folder), { message: /holds no \.onnx file/ });
  for (const name of ['a.onnx', 'b.onnx']) writeFileSync(join(folder, name), onnx());
  await assert.rejects(load(folder), { message: /several models.*a\.onnx.*b\.onnx/ });
});

test('a download can be aborted, and an outsized one is not begun', async (t) => {
  const stalling = (length) => (response) => response.writeHead(200, { 'Content-Length': length }).write('part');
  const { origin } = await serve(t, { '/slow.onnx': stalling(1000), '/huge.onnx': stalling(2 ** 31) });
  const controller = new AbortController();
  await assert.rejects(
    load(`${origin}/slow.onnx`, { signal: controller.signal, onProgress: () => controller.abort() }),
    { name: 'AbortError' },
  );
  await assert.rejects(load(`${origin}/huge.onnx`), { code: 'LIMIT_EXCEEDED' });
});

test('outsized bytes are not copied, and external data is read no further than the limit', async () => {
  await assert.rejects(load(new Uint8Array(2 ** 30 + 1)), { code: 'LIMIT_EXCEEDED', message: /1073741825 bytes/ });
  const read = [];
  const beside = async (path) => (read.push(path), new Uint8Array(2 ** 29));
  await assert.rejects(readExternalData({ beside }, ['a', 'b', 'c', 'd']), { code: 'LIMIT_EXCEEDED', message: /"c"/ });
  assert.deepEqual(read, ['a', 'b', 'c']);
});
