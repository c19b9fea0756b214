// Reads the small files that may lie beside a model, as they do on Hugging Face.
import { plainObject } from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import { ConvletError } from '../../errors.js';
import type { ModelFiles } from '../../sources/model-files.js';

export type Config = Record<string, unknown>;

/** Undefined if there is no such file. */
export async function readTextBeside(files: ModelFiles, file: string): Promise<string | undefined> {
  const bytes = (await files.besideIfAny(file)) ?? (await files.aboveIfAny?.(file));
  return bytes && new TextDecoder().decode(bytes);
}

/** Ends a message about a file that cannot be followed. */
const WITHOUT_IT = 'To go without it, state the `preprocessing` option.';

/** For `blaming`. `what` completes "The file has". */
export const notUnderstood = (what: string): ConvletError => new ConvletError('UNSUPPORTED', what);

/** Names the file in whatever `work` throws. */
export function blaming<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    if (cause instanceof ConvletError && cause.code === 'UNSUPPORTED') {
      const problem = `The ${file} beside the model has ${cause.message}, which Convlet does not understand.`;
      throw new ConvletError('UNSUPPORTED', `${problem} ${WITHOUT_IT}`);
    }
    const problem = cause instanceof ConvletError ? cause.message : 'it is no JSON.';
    throw new ConvletError('INVALID_MODEL', `The ${file} beside it is damaged: ${problem}`, { cause });
  }
}

/** Empty if there is no such file, or if its text lacks the `mark`, so that it is another program's. */
export async function readConfig(files: ModelFiles, file = 'config.json', mark = /^/): Promise<Config> {
  const text = await readTextBeside(files, file);
  return text !== undefined && mark.test(text) ? blaming(file, () => plainObject(parseJson(text), 'it')) : {};
}
