// convlet bench: measures how fast a model trains and runs here.
import { Command } from 'commander';
import { ConvletError, type Model, presets, sequential, type Tensor } from '../../index.js';
import { usageError } from '../failure.js';
import {
  backendFlag,
  DEFAULT_PRESET,
  type EngineFlags,
  inputShapesOf,
  notingFallback,
  openModel,
  plainFlag,
  presetFlag,
  type PresetName,
  threadsFlag,
  withModel,
} from '../flags/model.js';
import { positive, positiveInteger, sizes } from '../flags/values.js';
import { count, shapeText } from '../format.js';
import { print, printJson } from '../terminal.js';

interface Flags extends EngineFlags {
  preset?: PresetName;
  shape?: number[];
  batchSize: number;
  seconds: number;
  plain?: boolean;
  json?: boolean;
}

const PRESET_INPUT = [28, 28, 1];
const PRESET_CLASSES = 10;
const MIN_RUNS = 3;

function openSubject(path: string | undefined, { preset, shape = [], backend, threads, plain }: Flags): Promise<Model> {
  if (path === undefined) {
    const input = PRESET_INPUT.map((size, axis) => shape[axis] ?? size);
    return sequential(
      { input, layers: presets[preset ?? DEFAULT_PRESET](PRESET_CLASSES), seed: 1 },
      { backend, threads },
    ).then((model) => notingFallback(model, { backend }));
  }
  if (preset) throw usageError('Give a model file or --preset, not both.');
  return openModel(path, { backend, threads, plain });
}

function sampleInputs(model: Model, freeSizes?: number[]): Record<string, Tensor> {
  const shapes = inputShapesOf(model, freeSizes);
  if (!shapes) throw usageError("The model's input has free sizes. Give them with --shape, as in 256x256.");
  const filled = (shape: number[]) =>
    Float32Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, i) => (i % 251) / 251);
  return Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, { data: filled(shape), shape }]));
}

/** The median, once a back end is chosen and a third of the time has gone to warming up. */
async function millisecondsPerRun(model: Model, inputs: Record<string, Tensor>, seconds: number): Promise<number> {
  do await model.run(inputs);
  while (model.choice?.basis === 'pending');
  const times: number[] = [];
  for (const end = performance.now() + 1000 * seconds; times.length < MIN_RUNS || performance.now() < end;) {
    const start = performance.now();
    await model.run(inputs);
    times.push(performance.now() - start);
  }
  const warm = times.slice(Math.ceil(times.length / 3)).sort((a, b) => a - b);
  return warm[warm.length >> 1];
}

async function timeTraining(model: Model, { batchSize, backend: named = 'auto' }: Flags) {
  try {
    const choice = await model.benchmark({ batchSize });
    const backend = named === 'auto' ? choice.backend : named;
    const imagesPerSecond = choice.isPredicted[backend] ? null : choice.imagesPerSecond[backend];
    return { batchSize, backend, imagesPerSecond, reason: imagesPerSecond ? undefined : choice.reason };
  } catch (error) {
    if (!(error instanceof ConvletError) || error.code === 'INTERNAL') throw error;
    return { batchSize, backend: null, imagesPerSecond: null, reason: error.message };
  }
}

async function action(path: string | undefined, flags: Flags): Promise<void> {
  await withModel(openSubject(path, flags), async (model) => {
    const inputs = sampleInputs(model, flags.shape);
    const shapes = Object.values(inputs).map(({ shape }) => shape);
    const milliseconds = await millisecondsPerRun(model, inputs, flags.seconds);
    const { backend, threads } = model;
    const training = await timeTraining(model, flags);
    if (flags.json) return printJson({ backend, threads, inference: { shapes, milliseconds }, training });
    const { imagesPerSecond, batchSize, reason } = training;
    const elsewhere = training.backend === backend ? '' : `, on ${training.backend}`;
    print(
      `${path ?? flags.preset ?? DEFAULT_PRESET} on ${backend}, ${threads} thread${threads === 1 ? '' : 's'}`,
      `Inference: ${milliseconds.toFixed(2)} ms for ${shapes.map(shapeText).join(' and ')}`,
      `Training: ${imagesPerSecond ? `${count(imagesPerSecond)} images a second in batches of ${batchSize}${elsewhere}` : `not timed. ${reason ?? ''}`}`,
    );
  });
}

export function benchCommand(): Command {
  return new Command('bench')
    .summary('measure how fast a model is')
    .description('Measure how fast a model runs and trains on this machine.')
    .argument('[model]', 'an ONNX file (default: a preset)')
    .addOption(presetFlag())
    .option('--shape <HxWxC>', "a preset's input (default: 28x28x1), or a model's free sizes", sizes)
    .option('-b, --batch-size <count>', 'samples in a training step', positiveInteger, 32)
    .option('--seconds <seconds>', 'how long to time inference', positive, 2)
    .addOption(backendFlag())
    .addOption(threadsFlag())
    .addOption(plainFlag())
    .action(action);
}
