// In Firefox, only its stall in starting a worker earns a test file another run.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { STALL_MESSAGE, watchForStall } from '../../tools/engines/worker-stall.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const STALL = `console.error('${STALL_MESSAGE}'); throw new Error('${STALL_MESSAGE}');`;
const failsOnce = (fault) => `test('once', () => { if (run === 1) { ${fault} } });`;

/** Each body becomes a test file that knows its `run`. Gives the verdict, and how often each file ran. */
function outcomeOf(...bodies) {
  const folder = temporaryFolder();
  const files = bodies.map((body, index) => {
    const path = join(folder, `${index}.mjs`);
    const counter = JSON.stringify(`${path}.runs`);
    const opening = `import fs from 'node:fs'; import { test } from 'node:test';
      fs.appendFileSync(${counter}, '.'); const run = fs.readFileSync(${counter}).length;`;
    writeFileSync(path, opening + body);
    return path;
  });
  const script = `import { passesDespiteStalls } from '${new URL('../../tools/engines/retry.js', import.meta.url)}';
    process.exitCode = passesDespiteStalls(${JSON.stringify(files)}, { node: [process.execPath] }) ? 10 : 11;`;
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, CI: '1' };
  const { status, stderr } = spawnSync(process.execPath, ['--input-type=module', '--eval', script], { env });
  assert.ok(status === 10 || status === 11, String(stderr));
  return { passed: status === 10, runs: files.map((path) => readFileSync(`${path}.runs`).length) };
}

test('the files that stalled run again, and no others', () => {
  assert.deepEqual(outcomeOf(failsOnce(STALL), `if (run === 1) { ${STALL} }`, failsOnce('')), {
    passed: true,
    runs: [2, 2, 1],
  });
});

test('another failure is not retried, even beside a stall', () => {
  const wrong = failsOnce("throw new Error('0.3 is not 0.4');");
  assert.deepEqual(outcomeOf(wrong), { passed: false, runs: [1] });
  assert.deepEqual(outcomeOf("if (run === 1) throw new Error('timed out');"), { passed: false, runs: [1] });
  assert.deepEqual(outcomeOf(wrong + failsOnce(STALL)), { passed: false, runs: [1] });
  assert.deepEqual(outcomeOf(failsOnce(STALL), "test.skip('skipped');"), { passed: false, runs: [1, 1] });
});

test('a stall that always comes is a failure', () => {
  assert.deepEqual(outcomeOf(`test('always', () => { ${STALL} });`), { passed: false, runs: [3] });
});

test('a stall is a second worker that never asks for its script', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  t.mock.method(console, 'error', () => undefined);
  const at = (url) => ({ url: () => url });
  const [engine, thread] = [at('/engine.js'), at('/engine.js')];
  const engineStarts = [
    ['workercreated', engine],
    ['request', at('/engine.js')],
  ];
  function callDuring(...events) {
    const evaluate = () => new Promise((resolve) => setTimeout(resolve, 2000, 'answered'));
    const page = watchForStall(Object.assign(new EventEmitter(), { evaluate }), 1000);
    const call = page.evaluate();
    for (const event of events) page.emit(...event);
    t.mock.timers.tick(2000);
    return call;
  }
  await assert.rejects(callDuring(...engineStarts, ['workercreated', thread], ['request', at('/photo.png')]), {
    message: `${STALL_MESSAGE}: /engine.js`,
  });
  assert.equal(await callDuring(['workercreated', engine]), 'answered');
  assert.equal(await callDuring(...engineStarts, ['workercreated', thread], ['request', at('/engine.js')]), 'answered');
  assert.equal(await callDuring(...engineStarts, ['workercreated', thread], ['workerdestroyed', thread]), 'answered');
});
