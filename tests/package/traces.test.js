// What Node prints for an error that nobody catches. It opens with the whole line of source that threw.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { distDir } from '../support/package.js';

const { restartJpeg } = JSON.parse(readFileSync(new URL('../images/file-cases.json', import.meta.url)));

const entry = (name) => JSON.stringify(pathToFileURL(join(distDir, `${name}.js`)).href);

function assertReadable(args, ...patterns) {
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  assert.equal(status, 1);
  assert.ok(stderr.length < 5000, `Node printed ${stderr.length} characters.`);
  for (const pattern of patterns) assert.match(stderr, pattern);
}

const running = (program) => ['--input-type=module', '--eval', program];

test('from the library', () => {
  const program = `await (await import(${entry('index')})).load('absent.onnx')`;
  assertReadable(running(program), /^ConvletError: Cannot read absent\.onnx/m);
  assertReadable(['--enable-source-maps', ...running(program)], /src.js.load\.ts:\d+/);
});

test("from the engine's script", () => {
  const program = `
    const model = await (await import(${entry('index')})).sequential({ input: [2, 2, 3], layers: [{ type: 'flatten' }] });
    await model.activations(Buffer.from('${restartJpeg}', 'base64').subarray(0, -50)).catch((error) => Promise.reject(error.cause));`;
  assertReadable(running(program), /The scan ends before/);
  assertReadable(['--enable-source-maps', ...running(program)], /src.js.images.jpeg\.ts:\d+/);
});

test('from the command line', () => {
  assert.match(readFileSync(join(distDir, 'cli.js'), 'utf8'), /^function reportFailure\(/m);
  const breaksOutput = `process.stdout.write = () => process.nextTick(() => process.stdout.emit('error', new Error('Disk full.')))`;
  const args = [`--import=data:text/javascript,${breaksOutput}`, join(distDir, 'cli.js'), '--version'];
  assertReadable(args, /Error: Disk full\./, /cli\.js:\d+/);
});

test('no script that can throw has a line that would bury the message', () => {
  // The engines' own scripts are not shipped, and what libheif throws is always caught.
  const scripts = readdirSync(distDir).filter((name) => /(?<!\.engine|libheif)\.js$/.test(name));
  assert.ok(scripts.some((name) => name.endsWith('.worker.js')));
  for (const name of scripts) {
    const longest = Math.max(
      ...readFileSync(join(distDir, name), 'utf8')
        .split('\n')
        .map(({ length }) => length),
    );
    assert.ok(longest < 2500, `${name} has a line of ${longest} characters.`);
  }
});
