// Makes a model of what an importer has translated.
import { ConvletError, type ErrorCode } from '../errors.js';
import { defaultTraits, type Traits, withStated } from '../model/traits.js';
import type { ModelFiles } from '../sources/model-files.js';
import type { Model, ModelOptions } from '../types.js';
import type { Translation } from './graph.js';

/** The module of an importer. */
export interface Importer {
  translate(files: ModelFiles, signal?: AbortSignal): Promise<Translation>;
}

export type Stated = Partial<Pick<Traits, 'labels' | 'preprocessing' | 'task' | 'seed'>> & { signal?: AbortSignal };

/** The checks that serve a user's options also serve a file's settings, but there the file is at fault. */
const BLAMING_THE_USER: ErrorCode[] = ['INVALID_OPTION', 'INVALID_DATA', 'SHAPE_MISMATCH'];

export async function openImported(
  importer: Importer,
  files: ModelFiles,
  settings: ModelOptions,
  given: Stated,
): Promise<Model> {
  const { signal, seed, ...stated } = given;
  const { graph, traits, layout } = await importer.translate(files, signal).catch((cause: unknown) => {
    if (!(cause instanceof ConvletError) || !BLAMING_THE_USER.includes(cause.code)) throw cause;
    throw new ConvletError('INVALID_MODEL', `The model is not valid. ${cause.message}`, { cause });
  });
  signal?.throwIfAborted();
  const all = withStated({ ...defaultTraits(), ...traits, ...(seed !== undefined && { seed }) }, stated);
  if (layout && all.preprocessing) all.preprocessing = { layout, ...all.preprocessing };
  const model = await graph.write().open(all, settings);
  if (signal?.aborted) await model.dispose();
  signal?.throwIfAborted();
  return model;
}
