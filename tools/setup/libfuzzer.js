// Finds or installs a clang for this machine that has libFuzzer and the sanitizers.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { capture, ToolError, which } from './commands.js';
import { aptInstall } from './debian.js';

/** As in wasm: pointers and size_t have 32 bits, and floats no extra precision. */
const NARROW = ['-m32', '-msse2', '-mfpmath=sse'];
const PROBE = '#include <span>\nextern "C" int LLVMFuzzerTestOneInput(const char*, std::size_t) { return 0; }';

function find(flags) {
  const compiler = which('clang++');
  if (!compiler) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'convlet-libfuzzer-'));
  try {
    const program = join(folder, 'probe');
    const args = ['-std=c++20', '-fsanitize=fuzzer,address,undefined', ...flags, '-xc++', '-', '-o', program];
    capture(compiler, args, { input: PROBE });
    capture(program, ['-runs=1'], { cwd: folder });
    return { compiler, flags };
  } catch {
    return undefined;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Returns `{ compiler, flags }`, for a 32-bit program where this machine runs one. */
export function ensureLibFuzzer() {
  const isX86 = process.arch === 'x64' && process.platform === 'linux';
  const flags = isX86 ? NARROW : [];
  const install = () => aptInstall(['clang', 'libclang-rt-dev', isX86 ? 'g++-multilib' : 'g++']);
  const found = find(flags) ?? ((install() && find(flags)) || find([]));
  if (!found) {
    throw new ToolError(
      'Fuzzing needs clang++ 14 or later on PATH, with libFuzzer. ' +
        'On Debian: sudo apt install clang libclang-rt-dev g++-multilib',
    );
  }
  if (found.flags !== NARROW) console.error('The fuzzer is a 64-bit program here, so it cannot see a size_t wrap.');
  return found;
}
