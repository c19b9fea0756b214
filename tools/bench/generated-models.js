// Models that are too large to keep: the Python script of the same name writes each into the tool cache.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureCached } from '../setup/cache.js';
import { run } from '../setup/commands.js';
import { cacheDir, root } from '../setup/files.js';
import { ensurePython } from '../setup/python.js';

const FOLDER = 'generated-models';

export const generatedModelsDir = join(cacheDir, FOLDER);

/** Returns the model's folder. Its name holds the script's hash, so that a changed script is run again. */
export async function ensureGeneratedModel(name) {
  const script = join(root, 'tools/bench', `${name}.py`);
  const hash = createHash('sha256').update(readFileSync(script)).digest('hex').slice(0, 8);
  const python = await ensurePython();
  return ensureCached(`${FOLDER}/${name}-${hash}`, 'test_data_set_0/output_0.pb', (folder) =>
    run(python, [script, folder], { stdio: ['ignore', 2, 2] }),
  );
}
