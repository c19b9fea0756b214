// convlet quantize: writes a model of 8-bit integers, and tells what that saves and costs.
import { statSync } from 'node:fs';
import { Command, InvalidArgumentError } from 'commander';
import { listImageFiles } from '../../data/image-paths.js';
import type { Model, QuantizationData, QuantizationReport, QuantizeProgress } from '../../index.js';
import { cores } from '../../model/core.js';
import { usageError } from '../failure.js';
import { addDataFlags, type DataFlags, noteSkipped, partsOf } from '../flags/data.js';
import { addModelFlags, type ModelFlags, openModel, requirePreprocessing, withModel } from '../flags/model.js';
import { positiveInteger } from '../flags/values.js';
import { byteSize, count, percent } from '../format.js';
import { readForModel } from '../model-data.js';
import { print, printJson, showStatus } from '../terminal.js';
import { checkOutput } from '../user-files.js';

interface Flags extends DataFlags, ModelFlags {
  output?: string;
  force?: boolean;
  samples?: number;
  maxError?: number;
  score: boolean;
  json?: boolean;
}

const SCORE_NAMES = { accuracy: 'Accuracy', map50: 'mAP at IoU 0.5', meanIou: 'Mean IoU', loss: 'Loss' };
const PHASE_NAMES = { calibrate: 'Calibrating', search: 'Choosing layers', score: 'Scoring' };

function errorShare(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0) return Number(text);
  throw new InvalidArgumentError('It must be a number of 0 or more, such as 0.05.');
}

function reportLines({ bytes, score, outputError, layers, samples }: QuantizationReport): string[] {
  const figure = (value: number) => (score?.name === 'accuracy' ? percent(value) : value.toFixed(4));
  return [
    `Size: ${byteSize(bytes.before)} before, ${byteSize(bytes.after)} after (${percent(bytes.after / bytes.before)})`,
    score
      ? `${SCORE_NAMES[score.name]} on ${count(score.samples)} samples: ${figure(score.before)} before, ${figure(score.after)} after`
      : 'Accuracy: not measured, since no labels were read',
    `Calibrated on ${count(samples)} samples, whose results change by ${percent(outputError)} of their spread`,
    `${count(layers.integer)} of ${count(layers.total)} layers compute in integers`,
  ];
}

async function imagesIn(paths: string[]): Promise<string[]> {
  const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory();
  return (await Promise.all(paths.map(async (path) => (isFolder(path) ? listImageFiles(path) : [path])))).flat();
}

/** The data to calibrate on, and those to score if they are others. */
async function readSamples(model: Model, paths: string[], flags: Flags): Promise<QuantizationData[]> {
  const isTask = cores.get(model)!.traits.loader !== undefined;
  if (paths.length === 0 && (isTask || !flags.score))
    throw usageError('Give the photos on which to calibrate the model.');
  if (!flags.score) {
    requirePreprocessing(model);
    return [await imagesIn(paths)];
  }
  if (isTask) return [paths];
  const parts = flags.part || flags.arrays ? [] : await partsOf(paths, flags);
  const targetKind = flags.targetKind ?? (model.task === 'tags' ? 'tags' : undefined);
  const chosen = parts.length > 1 ? [parts[0], parts.at(-1)] : [flags.part];
  const sets = [];
  for (const part of chosen) sets.push(await readForModel(model, paths, { ...flags, targetKind }, part));
  return sets;
}

async function action(path: string, paths: string[], flags: Flags): Promise<void> {
  const output = flags.output ?? `${path.replace(/^https?:.*\/|(\.\w+|[/\\])$/g, '')}.int8.onnx`;
  checkOutput(output, flags.force === true);
  await withModel(openModel(path, flags), async (model) => {
    const [data, validationData] = await readSamples(model, paths, flags);
    const onProgress = ({ phase, fraction }: QuantizeProgress) =>
      showStatus(`${PHASE_NAMES[phase]}: ${Math.round(100 * fraction)}%`);
    const onUnreadable = flags.skipUnreadable ? noteSkipped : undefined;
    const options = { validationData, maxSamples: flags.samples, maxError: flags.maxError, onUnreadable, onProgress };
    const small = await model.quantize(data, options).finally(() => showStatus(''));
    await small.save({ path: output, trainingState: false }).finally(() => small.dispose());
    if (flags.json) return printJson({ output, ...small.quantization });
    print(...reportLines(small.quantization), `Wrote ${output}`);
  });
}

export function quantizeCommand(): Command {
  const command = new Command('quantize')
    .summary('make a model of 8-bit integers, a quarter of the size')
    .description('Make a model of 8-bit integers. It is calibrated on the training part, and scored on the test part.')
    .argument('<model>', 'a model of floats')
    .argument('[data...]', 'as for train (default: the bundled sample)')
    .option('-o, --output <file>', 'where to write it (default: MODEL.int8.onnx)')
    .option('--force', 'overwrite that file')
    .option('--samples <count>', 'the most samples to calibrate on', positiveInteger)
    .option('--max-error <share>', 'how far rounded activations may move the results (default: 0.05)', errorShare)
    .option('--no-score', 'take the data as photos without labels');
  return addModelFlags(addDataFlags(command)).action(action);
}
