// Runs clang-tidy over C++ files in parallel, with the flags under which Emscripten compiles them.
import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ensureClangTool } from '../setup/clang-tools.js';
import { capture, ToolError } from '../setup/commands.js';
import { ensureEmscripten } from '../setup/emscripten.js';
import { root } from '../setup/files.js';

/** The flavour with every feature, and the warnings of CMakeLists.txt. */
const FEATURES = ['-msimd128', '-mrelaxed-simd', '-pthread', '-fwasm-exceptions'];
const WARNINGS = ['-Wall', '-Wextra', '-Wno-sign-compare', '-Wno-missing-field-initializers', '-Werror'];

async function compilerFlags() {
  const { env, tool } = await ensureEmscripten();
  const llvm = capture(tool('em-config'), ['LLVM_ROOT'], { env }).trim();
  const emscriptenFlags = capture(tool('em++'), ['--cflags', ...FEATURES], { env });
  return [
    ...emscriptenFlags.trim().split(/\s+/),
    ...FEATURES,
    ...WARNINGS,
    '-Wno-unused-command-line-argument',
    '-std=c++20',
    `-resource-dir=${capture(join(llvm, 'clang'), ['-print-resource-dir']).trim()}`,
    `-I${join(root, 'src')}`,
    `-isystem${join(root, 'node_modules/protozero/include')}`,
  ];
}

/** Headers are checked as part of the .cpp files that include them. */
export async function clangTidy(files) {
  const queue = files.filter((path) => path.endsWith('.cpp'));
  if (queue.length === 0) return;
  const program = await ensureClangTool('clang-tidy');
  const flags = await compilerFlags();
  const failed = [];
  const drain = async () => {
    for (let file; (file = queue.shift());) {
      try {
        await promisify(execFile)(program, ['--quiet', file, '--', ...flags], { cwd: root, maxBuffer: Infinity });
      } catch (error) {
        console.error(error.stdout || error.message);
        failed.push(file);
      }
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  if (failed.length > 0) throw new ToolError(`clang-tidy objects to ${failed.join(', ')}.`);
}
