// Builds the libFuzzer target in tests/fuzz, gives it the tests' models to start from, and runs it.
import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { seedModels } from '../../tests/fuzz/onnx-seeds.js';
import { capture, run } from '../setup/commands.js';
import { ensureEmscripten } from '../setup/emscripten.js';
import { root, writeIfChanged } from '../setup/files.js';
import { ensureLibFuzzer } from '../setup/libfuzzer.js';

const folder = join(root, 'build/fuzz');
const LARGEST_FILE_BYTES = 2 ** 14;
const SEEDED_RUNS = 10_000;

async function build() {
  const { compiler, flags } = ensureLibFuzzer();
  // Emscripten's set-up brings CMake and Ninja.
  const { tool } = await ensureEmscripten();
  const tree = join(folder, 'onnx');
  capture(tool('cmake'), [
    ...['-S', join(root, 'tests/fuzz'), '-B', tree, '-G', 'Ninja'],
    `-DCMAKE_MAKE_PROGRAM=${tool('ninja')}`,
    `-DCMAKE_CXX_COMPILER=${compiler}`,
    `-DCMAKE_CXX_FLAGS=${flags.join(' ')}`,
  ]);
  run(tool('ninja'), ['-C', tree, '-j', String(availableParallelism())], { stdio: ['ignore', 2, 2] });
  return join(tree, 'onnx-fuzzer');
}

/** Returns the path of a list of them. Unlike a folder, a list has the same order on every machine. */
function writeSeeds() {
  const paths = seedModels()
    .filter((model) => model.length <= LARGEST_FILE_BYTES)
    .map((model, index) => {
      writeIfChanged(join(folder, `seeds/${index}.onnx`), model);
      return `seeds/${index}.onnx`;
    });
  writeIfChanged(join(folder, 'seeds.txt'), paths.join(','));
  return 'seeds.txt';
}

/** Without `seconds`, the same short search each time. With them it goes on from what earlier searches have kept. */
export async function fuzzOnnx(seconds) {
  const fuzzer = await build();
  for (const name of ['corpus', 'findings']) mkdirSync(join(folder, name), { recursive: true });
  const effort = seconds ? [`-max_total_time=${seconds}`, 'corpus'] : ['-seed=1', `-runs=${SEEDED_RUNS}`];
  const options = [
    `-max_len=${LARGEST_FILE_BYTES}`,
    '-artifact_prefix=findings/',
    '-verbosity=0',
    '-print_funcs=0',
    '-print_final_stats=1',
  ];
  const env = { ...process.env, UBSAN_OPTIONS: 'print_stacktrace=1' };
  run(fuzzer, [`-seed_inputs=@${writeSeeds()}`, ...options, ...effort], { cwd: folder, env });
}
