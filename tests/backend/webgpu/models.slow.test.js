// WebGPU under Node as a user meets it: through the API and the command line, with the package and without.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { describeAdapter } from '../../../build/js/devices/webgpu.js';
import { convlet as runCommand } from '../../cli/convlet.js';
import { failure } from '../../support/disposal.js';
import { csv } from '../../support/jobs.js';
import { colouredNoise, stateful } from '../../support/models.js';
import { distDir, importPackage } from '../../support/package.js';
import { temporaryFolder } from '../../support/temporary-folder.js';
import { driver, skip } from './dawn.js';

const { capabilities, sequential } = await importPackage();
const backend = 'webgpu';
const data = colouredNoise(24);
const recipe = { batchSize: 8 };

/** Runs `body` in a process of its own, with `convlet` and a small `description`. It must end, and say nothing else. */
function runProgram(body, { dist = distDir, env } = {}) {
  const source = `import * as convlet from '${pathToFileURL(join(dist, 'index.js'))}';
    const description = { input: [4], layers: [{ type: 'dense', units: 2 }] };
    ${body}`;
  const variables = { ...process.env, NODEVICE_SELECT: undefined, XDG_RUNTIME_DIR: undefined, ...env };
  const ended = spawnSync(process.execPath, ['--input-type=module', '-e', source], {
    env: variables,
    encoding: 'utf8',
  });
  assert.deepEqual([ended.status, ended.stderr], [0, '']);
  return ended.stdout.trim();
}

describe('WebGPU under Node', { skip }, () => {
  it('trains to the same bits from one seed, creates nothing in its steps, and leaves nothing behind', async () => {
    const witness = await sequential(stateful(), { backend: 'wasm' });
    const models = [await sequential(stateful(), { backend }), await sequential(stateful(), { backend })];
    const histories = await Promise.all(models.map((model) => model.fit(data, recipe)));
    assert.deepEqual(histories[0].stepLosses, histories[1].stepLosses);
    assert.deepEqual(await models[0].getWeights(), await models[1].getWeights());
    assert.deepEqual(models[0].placement, { wasm: 0, webgpu: 1, webgl: 0 });

    // With one step in flight, the staging buffers of the first fit are enough.
    await models[0].setPolicy('lowLatency');
    await models[0].fit(data, recipe);
    const before = { ...driver.counts };
    await models[0].fit(data, { ...recipe, epochs: 3 });
    for (const method of ['createBuffer', 'createBindGroup', 'createComputePipelineAsync']) {
      assert.equal(driver.counts[method], before[method], method);
    }

    const { pooledBytes, bufferBytes } = await models[0].memory();
    assert.ok(pooledBytes > 0 && bufferBytes > pooledBytes);
    await models[0].releaseMemory();
    assert.equal((await models[0].memory()).pooledBytes, 0);
    await Promise.all(models.map((model) => model.dispose()));
    const left = await witness.memory();
    assert.deepEqual([left.buffers, left.bufferBytes], [0, 0]);
    await witness.dispose();
  });

  it('refuses a job beyond the memory budget, and names a batch size that fits', async (t) => {
    const model = await sequential(stateful(), { backend, memory: { budget: 2 ** 22 } });
    t.after(() => model.dispose());
    const many = colouredNoise(2048);
    await assert.rejects(model.fit(many, { batchSize: 2048 }), failure('OUT_OF_MEMORY', /batch size of \d+ would fit/));
    assert.ok((await model.memory()).peakBytes <= 2 ** 22);
  });

  for (const hiddenFeatures of [[], ['timestamp-query']]) {
    it(`profiles each layer, ${hiddenFeatures.length > 0 ? 'without' : 'with'} timestamps`, async (t) => {
      driver.hiddenFeatures = hiddenFeatures;
      const model = await sequential({ input: [64], layers: [{ type: 'dense', units: 32 }] }, { backend });
      t.after(() => model.dispose().then(() => (driver.hiddenFeatures = [])));
      const { webgpu, webgpuDetails } = await capabilities();
      assert.deepEqual([webgpu, webgpuDetails.features.includes('timestamp-query')], [true, !hiddenFeatures.length]);
      const { draws, bytes, readBytes, uploadedBytes, layers } = await model.profile({
        mode: 'inference',
        batchSize: 8,
      });
      const [x, weights, bias, y] = [8 * 64, 64 * 32, 32, 8 * 32].map((count) => 4 * count);
      assert.deepEqual([draws, bytes, readBytes, uploadedBytes], [1, y, x + weights + bias, x]);
      assert.ok(layers[0].forward.ms > 0);
    });
  }

  it(
    "under 'auto' leaves a software driver out, in silence, and lets the process end",
    { skip: process.env.CONVLET_WEBGL === 'system' },
    () => {
      const reason = runProgram(`const model = await convlet.sequential(description);
      await model.warmUp();
      console.log(model.backend, model.choice.reason);`);
      assert.match(reason, /^wasm WebGPU was not tried, since it has only a software driver/);
    },
  );

  it('lets the process end though a model is not disposed', () => {
    const where = runProgram(`const model = await convlet.sequential(description, { backend: 'webgpu' });
      await model.warmUp();
      console.log(model.backend);`);
    assert.equal(where, 'webgpu');
  });

  it('says what to install where the package is missing', () => {
    const dist = temporaryFolder();
    cpSync(distDir, dist, {
      recursive: true,
      filter: (path) => !/probe|\.map$|types$/.test(path.slice(distDir.length)),
    });
    writeFileSync(join(dist, 'package.json'), '{ "type": "module" }');
    const message = runProgram(
      `await convlet.sequential(description, { backend: 'webgpu' }).catch((e) => console.log(e.code, e.message));`,
      { dist, env: { NODE_PATH: undefined } },
    );
    assert.match(message, /^BACKEND_UNAVAILABLE .*Run `npm install webgpu`/);
  });

  it('is what the command line uses with --backend webgpu', async () => {
    const folder = temporaryFolder();
    const rows = Array.from({ length: 16 }, (_, row) => [row % 2, row % 2, 1 - (row % 2), 0.5, 0.25]);
    writeFileSync(join(folder, 'data.csv'), csv([['label', 'a', 'b', 'c', 'd'], ...rows]));
    writeFileSync(
      join(folder, 'net.json'),
      JSON.stringify({ layers: [{ type: 'flatten' }, { type: 'dense', units: 2 }] }),
    );
    const train = ['train', 'data.csv', '--model', 'net.json', '--shape', '4', '-e', '1', '--backend', backend];
    const trained = await runCommand(folder, train);
    assert.equal(trained.code, 0, trained.stderr);
    const timed = await runCommand(folder, ['bench', 'model.onnx', '--seconds', '0.01', '--backend', backend]);
    assert.match(timed.stdout, /^model.onnx on webgpu/);

    // With a driver that is not there, the flag shows in every command.
    const { VK_ICD_FILENAMES: named } = process.env;
    if (!named) return;
    process.env.VK_ICD_FILENAMES = join(folder, 'absent.json');
    for (const args of [
      [...train, '--force'],
      ['evaluate', 'model.onnx', 'data.csv', '--backend', backend],
    ]) {
      const { code, stderr } = await runCommand(folder, args);
      assert.deepEqual([code, /WebGPU cannot be used/.test(stderr)], [1, true], stderr);
    }
    process.env.VK_ICD_FILENAMES = named;
  });
});

it('an adapter is classed by what the browser tells of it', () => {
  for (const [info, deviceClass] of [
    [{ vendor: 'nvidia', architecture: 'ampere' }, 'discrete'],
    [{ vendor: 'intel', architecture: 'gen-12lp' }, 'integrated'],
    [{ vendor: 'intel', architecture: 'gen-12hpg' }, 'discrete'],
    [{ vendor: 'qualcomm', architecture: 'adreno-7xx' }, 'mobile'],
    [{ vendor: 'microsoft', architecture: 'warp' }, 'software'],
    [{ vendor: '', isFallbackAdapter: true }, 'software'],
    [{ vendor: 'amd', architecture: 'rdna-3' }, 'unknown'],
    [undefined, 'unknown'],
  ]) {
    assert.equal(describeAdapter(info).deviceClass, deviceClass, JSON.stringify(info));
  }
});
