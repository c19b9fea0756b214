// Reads a backbone from a name or any source, and works out its preprocessing and its credit.
import { describe } from '../../checks/check.js';
import { preprocessing as checkPreprocessing, RECIPES } from '../../checks/preprocessing.js';
import { ConvletError } from '../../errors.js';
import { openFiles } from '../../load.js';
import { type Core, cores } from '../../model/core.js';
import { type MainNames, type ModelFiles, readModelFiles } from '../../sources/model-files.js';
import type { Model, ModelOptions, ModelSource, Preprocessing } from '../../types.js';
import { FAMILIES } from '../detectors/formats.js';
import { canHash, knownByHash, sha256Of } from '../known-files.js';
import { ownPin, requirePreprocessing } from '../open.js';
import { readPinned } from '../pinned.js';
import { pretrained } from '../pretrained.js';
import type { BackboneName, DetectorFormat, PublishedModel, TaskOptions, TaskSource } from '../types.js';
import { isUltralyticsDetector } from '../ultralytics.js';
import { backbones } from './table.js';

export interface BackboneFile {
  /** Set if the file is a named one, by name or by hash, wherever it came from. */
  name?: BackboneName;
  /** Set for a graph that is built here: its sides must be multiples of this. */
  sideStep?: number;
  /** A new model each time, with its preprocessing set. `size` is [height, width]; only a graph that is built here follows it. */
  open(size: readonly [number, number]): Promise<Model>;
}

/** What is settled before the file is looked into. */
export interface Opening {
  settings: ModelOptions;
  signal?: AbortSignal;
  preprocessing?: Preprocessing;
  /** The licence and credit of a published file, as the model's metadata. */
  notes: Record<string, string>;
}

const PUBLISHED = new Map<string, PublishedModel>(Object.entries({ ...pretrained, ...backbones }));

/** What `load` would pick comes first. The JSON files of a download from Hugging Face are no models. */
const MAIN_NAMES: MainNames = {
  patterns: [
    /(^|\/)model\.json$|\.onnx$/i,
    /(^|\/)(?!\._)[^/]*\.safetensors$/i,
    /\.tflite$/i,
    /(?<!config|metadata)\.json$/i,
  ],
  lacking: 'no .safetensors file, no .onnx file, no .tflite file and no model.json',
};

/** Such a file starts with the length of a JSON object, in eight bytes, and then that object. */
const isSafetensors = ({ name = '', bytes }: ModelFiles): boolean =>
  /\.safetensors$/i.test(name) || bytes.subarray(4, 9).join() === '0,0,0,0,123';

/** A word that is no file was probably meant as a name. */
function suggestingNames(source: unknown, error: unknown): unknown {
  const isWord = typeof source === 'string' && /^[\w-]+$/.test(source);
  if (!isWord || !(error instanceof ConvletError) || error.code !== 'IO_ERROR') return error;
  const names = Object.keys(backbones).map(describe).join(', ');
  return new ConvletError('IO_ERROR', `${error.message} The named backbones are ${names}.`, { cause: error.cause });
}

async function readFiles(source: BackboneName | TaskSource, options: TaskOptions): Promise<[ModelFiles, hash: string]> {
  const pin = typeof source === 'string' ? PUBLISHED.get(source) : ownPin(source, 'The backbone');
  if (pin) {
    const files = await readModelFiles(await readPinned(pin, options), options, 'The backbone');
    return [{ ...files, name: pin.url }, pin.sha256];
  }
  const files = await readModelFiles(source as ModelSource, options, 'The backbone', MAIN_NAMES).catch((error) => {
    throw suggestingNames(source, error);
  });
  return [files, canHash() ? await sha256Of(files.bytes) : ''];
}

/** For a file in which Convlet has saved none. */
function knownPreprocessing(hash: string, { facts }: Core): Preprocessing | undefined {
  const known = knownByHash(hash);
  if (known?.task === 'detect') return FAMILIES[known.format as DetectorFormat].preprocessing(facts);
  if (known?.format === 'u2net') return RECIPES.imagenet.steps;
  return known?.preprocessing ?? (isUltralyticsDetector(facts) ? RECIPES.unit.steps : undefined);
}

async function openGraphFile(files: ModelFiles, hash: string, opening: Opening): Promise<Model> {
  const { settings, signal, preprocessing, notes } = opening;
  const model = await openFiles(files, { ...settings, signal, ...(preprocessing && { preprocessing }) });
  try {
    const core = cores.get(model)!;
    core.traits.preprocessing ??= structuredClone(knownPreprocessing(hash, core)) ?? null;
    if (!core.traits.preprocessing) {
      const { readHubFiles } = await import('../hub/knowledge.js');
      core.traits.preprocessing = (await readHubFiles(files, 'backbone', {})).preprocessing ?? null;
    }
    requirePreprocessing(core);
    core.traits.notes = { ...notes, ...core.traits.notes };
    return model;
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

/** `options` have been checked. */
export async function readBackbone(source: BackboneName | TaskSource, options: TaskOptions): Promise<BackboneFile> {
  const [files, hash] = await readFiles(source, options);
  const name = (Object.keys(backbones) as BackboneName[]).find((key) => backbones[key].sha256 === hash);
  const published = [...PUBLISHED.values()].find(({ sha256 }) => sha256 === hash);
  const { backend, threads, precision, debug, policy, memory, signal, preprocessing } = options;
  const opening: Opening = {
    settings: { backend, threads, precision, debug, policy, memory },
    signal,
    preprocessing: preprocessing && checkPreprocessing(preprocessing, 'preprocessing'),
    notes: published ? { license: published.license, attribution: published.credit } : {},
  };
  if (!isSafetensors(files)) return { name, open: () => openGraphFile(files, hash, opening) };
  const { readBuiltBackbone } = await import('./built.js');
  return { name, ...(await readBuiltBackbone(files, name !== undefined, opening)) };
}
