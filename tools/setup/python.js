// Python with PyTorch, ONNX, ONNX Runtime and Pillow: the references that Convlet is checked and timed against.
import { join } from 'node:path';
import { ensureCondaPrefix, findConda, isCached } from './cache.js';
import { ToolError } from './commands.js';

const PREFIX = 'oracle';
const PACKAGES = ['pytorch-cpu=2.10', 'onnx=1.21', 'onnxruntime', 'pillow'];

/** Returns the interpreter's path. */
export async function ensurePython() {
  if (process.env.CONVLET_PYTHON) return process.env.CONVLET_PYTHON;
  if (!isCached(PREFIX, 'bin/python') && !findConda()) {
    throw new ToolError(
      `Set CONVLET_PYTHON to a Python with ${PACKAGES.join(', ')}, or install micromamba to have one fetched.`,
    );
  }
  return join(await ensureCondaPrefix(PREFIX, 'bin/python', PACKAGES), 'bin/python');
}
