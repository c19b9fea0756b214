// What the config.json and the preprocessor_config.json beside a model say of it.
import { describe, list, plainObject, refuse, string } from '../../checks/check.js';
import { ConvletError } from '../../errors.js';
import type { ModelFiles } from '../../sources/model-files.js';
import type { ModelTask } from '../../types.js';
import type { FileKnowledge } from '../known-files.js';
import { distinctNames } from '../labels/distinct.js';
import type { DetectorFormat } from '../types.js';
import { blaming, type Config, readConfig } from './config-file.js';
import { type Processing, readProcessor } from './processor.js';
import { readTimm } from './timm.js';

const [CONFIG, PROCESSOR] = ['config.json', 'preprocessor_config.json'];

/** A config.json without any of these is not about a model. */
const MODEL_KEYS = /"(model_type|id2label|pretrained_cfg|label_names)"/;
const MOST_LABELS = 2 ** 20;

/** By `model_type`. */
const DETECTORS: Partial<Record<DetectorFormat, string[]>> = {
  detr: ['detr', 'table-transformer', 'yolos'],
  'rt-detr': [
    'rt_detr',
    'rt_detr_v2',
    'd_fine',
    'deimv2',
    'conditional_detr',
    'deformable_detr',
    'dab-detr',
    'lw_detr',
  ],
  'yolo-end2end': ['yolov10'],
};

const TASKS = new Map<unknown, ModelTask>([
  ['multi_label_classification', 'tags'],
  ['regression', 'values'],
]);

function namesIn({ id2label, label_names: names }: Config): string[] | undefined {
  if (!id2label) return Array.isArray(names) ? list(string, 1)(names, 'label_names') : undefined;
  const byIndex: string[] = [];
  for (const [key, name] of Object.entries(plainObject(id2label, 'id2label'))) {
    if (!/^\d+$/.test(key) || Number(key) >= MOST_LABELS) refuse('A key of id2label', "a class's index", key);
    byIndex[Number(key)] = typeof name === 'number' ? String(name) : string(name, `id2label[${describe(key)}]`);
  }
  return byIndex.length > 0 ? Array.from(byIndex, (name, index) => name ?? String(index)) : undefined;
}

/** One score stands for two classes, of which the file names the second. */
function labelsOf(config: Config, kind: string): string[] | undefined {
  const names = blaming(CONFIG, () => namesIn(config));
  if (names?.length !== 1 || kind === 'detect') return names && distinctNames(names);
  return distinctNames([kind === 'classify' ? `not ${names[0]}` : 'background', ...names]);
}

/** Undefined if neither file tells. */
async function processingOf(files: ModelFiles, config: Config): Promise<Processing | undefined> {
  if (config.pretrained_cfg)
    return blaming(CONFIG, () => readTimm(plainObject(config.pretrained_cfg, 'pretrained_cfg')));
  const processor = await readConfig(files, PROCESSOR);
  if (Object.keys(processor).length === 0) return undefined;
  return blaming(PROCESSOR, () => readProcessor(processor, config.model_type));
}

/** `kind` is the task. What is `stated` already is not looked for, so a fault in it does no harm. */
export async function readHubFiles(files: ModelFiles, kind: string, stated: FileKnowledge): Promise<FileKnowledge> {
  const wantsLabels = !stated.labels && ['classify', 'detect', 'segment'].includes(kind);
  const wantsFormat = !stated.format && kind === 'detect';
  // U²-Net's format is a whole recipe.
  if (stated.format === 'u2net' || (stated.preprocessing && !wantsLabels && !wantsFormat)) return {};

  const config = await readConfig(files, CONFIG, MODEL_KEYS);
  const processing = stated.preprocessing ? undefined : await processingOf(files, config);
  const detector = Object.entries(DETECTORS).find(([, types]) => types.includes(config.model_type as string));
  const format = wantsFormat ? detector?.[0] : undefined;
  if (format && !processing && !stated.preprocessing) {
    throw new ConvletError(
      'INVALID_OPTION',
      `The model has a ${CONFIG} but no ${PROCESSOR}, which tells how pixels become its input. Give that file with it, ` +
        'or state that with the `preprocessing` option.',
    );
  }
  return {
    ...processing,
    format,
    labels: wantsLabels ? labelsOf(config, kind) : undefined,
    labelsFile: CONFIG,
    modelTask: kind === 'classify' ? TASKS.get(config.problem_type) : undefined,
  };
}
