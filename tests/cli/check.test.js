// `convlet check` and `checkBackends`, where there is no GPU. tests/host/wrong-shaders* have wrong ones.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { convlet } from './convlet.js';

const { checkBackends, sequential } = await importPackage();
const folder = temporaryFolder();

describe('convlet check', () => {
  it('reports on wasm, times what fits in the time, and says why there is no WebGL', async () => {
    const args = ['check', '--backend', 'wasm', 'webgl', '--seconds=0.001', '--threads=1'];
    const { code, stdout } = await convlet(folder, args);
    assert.match(stdout, /^Convlet \d.*\nNode \d.*\nThreads: 1\n\nwasm: right\n {2}Driver: \w/);
    assert.match(stdout, /^ {4}classifier, training +\d\.\de-\d+ {2}right$/m);
    assert.match(stdout, /^ {4}tiny, training, batch of 8 +[\d.]+ ms {2}\d+ images a second$/m);
    assert.match(stdout, /^ {4}vgg, training, batch of 32 +not timed/m);
    assert.match(stdout, /^webgl: unavailable\n.*Node has no WebGL2.*\n\nAll results were right on wasm.\n$/m);
    assert.equal(code, 1, 'A back end that was named is missing.');
  });

  it('refuses a back end that there is not', async () => {
    const { code, stderr } = await convlet(folder, ['check', '--backend', 'cuda']);
    assert.deepEqual([code, /wasm/.test(stderr)], [2, true]);
  });
});

describe('checkBackends', () => {
  const onWasm = { backends: ['wasm'], threads: 1 };

  it('finds wasm within float32 of the reference, times every workload, and reports its progress', async () => {
    const shares = [];
    const onProgress = ({ share }) => shares.push(share);
    const { isWrong, backends } = await checkBackends({ ...onWasm, seconds: 1e6, onProgress });
    const [{ state, isSoftware, cases, timings }] = backends;
    assert.deepEqual([isWrong, backends.length, state, isSoftware], [false, 1, 'right', false]);
    // The reference computes in doubles, so no error at all would mean that nothing was compared.
    for (const { name, error } of cases) assert.ok(error > 0 && error < 1e-3, `${name}: ${error}`);
    const timed = timings.filter(({ mode, milliseconds }) => mode === 'training' && milliseconds > 0);
    assert.equal(timed.map(({ name }) => name).join(), 'tiny,lenet,mobile,resnet,unet,vgg');
    assert.equal(shares.length, cases.length + timings.length);
    assert.ok(shares.every((share, at) => share > (shares[at - 1] ?? -1) && share < 1));
  });

  it('stops on an abort, and frees its models', async () => {
    const keeper = await sequential({ input: [1], layers: [{ type: 'dense', units: 1 }] }, { threads: 1 });
    const before = (await keeper.memory()).heapBytes;
    const controller = new AbortController();
    let steps = 0;
    const onProgress = () => ++steps === 2 && controller.abort(new Error('Enough.'));
    await assert.rejects(checkBackends({ ...onWasm, signal: controller.signal, onProgress }), /Enough/);
    let polls = 0;
    do await new Promise(setImmediate);
    while (++polls < 1000);
    assert.equal(steps, 2);
    assert.ok((await keeper.memory()).heapBytes - before < 1000);
    await keeper.dispose();
  });

  it('refuses unknown options and back ends', async () => {
    await assert.rejects(checkBackends({ backend: 'wasm' }), { code: 'INVALID_OPTION' });
    await assert.rejects(checkBackends({ backends: ['cuda'] }), { code: 'INVALID_OPTION', message: /"wasm"/ });
  });
});
