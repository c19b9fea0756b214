// npm run fuzz [-- TARGETS] [--seconds N | --seeded]: searches for input that breaks a parser or a back end.
// A target is `onnx`, or a test file in tests/fuzz without its `.test.js`. Each property gets ten minutes by default.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPackage } from './build/package.js';
import { fuzzOnnx } from './fuzz/onnx.js';
import { main, run, ToolError } from './setup/commands.js';
import { listFiles, root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';

const TEST_FILE = /\.test\.js$/;

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { seconds: { type: 'string', default: '600' }, seeded: { type: 'boolean' } },
    allowPositionals: true,
  });
  if (!/^[1-9]\d*$/.test(values.seconds)) throw new ToolError('--seconds takes a whole number above 0.');
  const seconds = values.seeded ? 0 : Number(values.seconds);
  const known = ['onnx', ...listFiles(join(root, 'tests/fuzz'), TEST_FILE).map((name) => name.replace(TEST_FILE, ''))];
  const targets = positionals.length > 0 ? positionals : known;
  const stranger = targets.find((name) => !known.includes(name));
  if (stranger) throw new ToolError(`There is no target "${stranger}". Choose from ${known.join(', ')}.`);

  ensureNodeModules();
  if (targets.includes('onnx')) await fuzzOnnx(seconds);
  const files = targets.filter((name) => name !== 'onnx').map((name) => `tests/fuzz/${name}.test.js`);
  if (files.length === 0) return;
  if (!process.env.CONVLET_DIST) await buildPackage();
  const env = { ...process.env, CONVLET_FUZZ_SECONDS: String(seconds) };
  run(process.execPath, ['--test', '--test-reporter=spec', ...files], { env });
});
