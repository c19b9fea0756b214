// convlet train: trains a preset, a JSON model or a saved one, or resumes a run.
import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { backbones } from '../../tasks/index.js';
import { flagOf, usageError } from '../failure.js';
import { addDataFlags } from '../flags/data.js';
import { addModelFlags, inputShapesOf, presetFlag } from '../flags/model.js';
import { nonNegative, numberWhere } from '../flags/values.js';
import { count, listLabels, score, shapeText } from '../format.js';
import { interruptibly } from '../interruption.js';
import { outputUnits } from '../model-data.js';
import { note, print, printJson, showStatus } from '../terminal.js';
import { isPhotoCheckpoint, JOB_NAMES, PHOTO_FLAGS, type PhotoFlags, trainOnPhotos } from '../training/photos.js';
import { epochsLeft, type Outcome, train } from '../training/run.js';
import { addSettingFlags, checkSettings, isRegression, type Settings } from '../training/settings.js';
import { type NetworkFlags, newRun, resumedRun, type Run } from '../training/setup.js';
import { checkOutput } from '../user-files.js';
import { startWatch, type Watch } from '../watch/watch.js';

interface Flags extends Settings, NetworkFlags, PhotoFlags {
  output?: string;
  force?: boolean;
  resume?: string;
  checkpointEvery: number;
  watch?: boolean;
  watchPort?: number;
  json?: boolean;
}

const DEFAULT_OUTPUT = 'model.onnx';
/** The names of the flags that a checkpoint remembers. */
const SETTINGS = addDataFlags(addSettingFlags(new Command())).options.map((option) => option.attributeName());
const CHANGEABLE_SETTINGS = ['epochs', 'validation'];
const NETWORK_FLAGS = [
  'preset',
  'model',
  'labels',
  'task',
  'preprocessing',
  'pixelScale',
  'mean',
  'std',
  'bgr',
  'plain',
];

const port = numberWhere('a port from 1 to 65535', (value) => Number.isInteger(value) && value > 0 && value < 2 ** 16);

const pick = (flags: Flags, names: string[]) =>
  Object.fromEntries(Object.entries(flags).filter(([name]) => names.includes(name))) as Partial<Settings>;

function openRun(paths: string[], flags: Flags, command: Command): Promise<Run> {
  if (flags.resume === undefined) {
    checkSettings(flags);
    return newRun(paths, pick(flags, SETTINGS) as Settings, flags);
  }
  const given = [...SETTINGS, ...NETWORK_FLAGS].filter((name) => command.getOptionValueSource(name) === 'cli');
  const fixed = given.find((name) => !CHANGEABLE_SETTINGS.includes(name));
  if (fixed) {
    throw usageError(
      `--resume takes ${flagOf(fixed)} from the checkpoint. To go on with other settings, give the file to --model.`,
    );
  }
  return resumedRun(flags.resume, paths, pick(flags, given), flags);
}

function announce(run: Run, parameters: number): void {
  const { model, record, training } = run;
  const [samples, ...shape] = training.inputs.shape;
  const { labels, targetKind } = training;
  const { loss } = record.settings;
  const isNamed =
    labels.length > 0 &&
    targetKind !== 'values' &&
    !isRegression(record.settings) &&
    !(labels.length > 2 && outputUnits(model) === 1);
  const hasTags = loss === 'binary-cross-entropy' || (loss !== 'cross-entropy' && targetKind === 'tags');
  const classes = isNamed ? ` ${hasTags ? 'with' : 'in'} ${labels.length} ${hasTags ? 'tags' : 'classes'}` : '';
  if (record.data.length === 0) note('Using the bundled sample of Fashion-MNIST.');
  if (isNamed) note(`${hasTags ? 'Tags' : 'Classes'}: ${listLabels(labels)}`);
  note(
    `${count(samples)} samples of ${shapeText(shape)}${classes}; ${count(parameters)} parameters; seed ${model.seed}.`,
  );
  if (epochsLeft(run) <= 0) note('The run has done its epochs. Give a higher --epochs to train on.');
  else if (model.trained.steps > record.start.steps) note(`Resuming after step ${count(model.trained.steps)}.`);
}

async function report(run: Run, outcome: Outcome, output: string, parameters: number, asJson?: boolean) {
  const { model, record } = run;
  const { status, epochs, bestEpoch } = outcome;
  const { checkScale } = record.settings;
  const evaluation = run.test && status !== 'interrupted' ? await model.evaluate(run.test, { checkScale }) : undefined;
  const test = evaluation && { loss: evaluation.loss, accuracy: evaluation.accuracy };
  const { seed, trained, task, labels } = model;
  if (asJson) return printJson({ status, output, parameters, seed, task, labels, trained, epochs, bestEpoch, test });
  if (status === 'stopped early') print("Stopped early, and kept the best epoch's weights.");
  if (bestEpoch !== undefined) print(`The best epoch was number ${bestEpoch - record.start.epochs + 1}.`);
  if (test) print(`Test ${score(test.loss, test.accuracy)}`);
  print(
    status === 'interrupted' ? `Interrupted and saved. To go on: convlet train --resume ${output}` : `Saved ${output}`,
  );
}

async function action(paths: string[], flags: Flags, command: Command): Promise<void> {
  const output = flags.output ?? flags.resume ?? DEFAULT_OUTPUT;
  const isResumedFile = flags.resume !== undefined && resolve(flags.resume) === resolve(output);
  checkOutput(output, isResumedFile || Boolean(flags.force));
  const given = Object.keys(flags).filter((name) => command.getOptionValueSource(name) === 'cli');
  if (flags.backbone !== undefined || (flags.resume !== undefined && (await isPhotoCheckpoint(flags.resume)))) {
    const unfit = given.find((name) => !PHOTO_FLAGS.includes(name));
    if (unfit) throw usageError(`${flagOf(unfit)} does not go with --backbone, whose recipes settle that themselves.`);
    return trainOnPhotos(paths, pick(flags, given), output);
  }
  const needsBackbone = given.find((name) => ['job', 'fineTune', 'half'].includes(name));
  if (needsBackbone) throw usageError(`${flagOf(needsBackbone)} needs --backbone.`);
  const run = await openRun(paths, flags, command);
  let watch: Watch | undefined;
  try {
    const summary = await run.model.summary({
      inputShapes: inputShapesOf(run.model, run.training.inputs.shape.slice(1)),
    });
    if (flags.watch) watch = await startWatch(run.model, summary, run.validation ?? run.training, flags.watchPort);
    const outcome = await interruptibly((signal) => {
      announce(run, summary.parameters);
      if (watch) note(`Watch at ${watch.address}`);
      return train(run, { path: output, everySeconds: flags.checkpointEvery }, signal).finally(() => showStatus(''));
    });
    await report(run, outcome, output, summary.parameters, flags.json);
  } finally {
    await watch?.close();
    await run.model.dispose();
  }
}

export function trainCommand(): Command {
  const command = new Command('train')
    .summary('train a network')
    .description('Train a network, and save it as ONNX. Ctrl-C saves a checkpoint for --resume.')
    .argument('[data...]', 'a folder or zip of photos; IDX, CIFAR-10, NumPy or CSV files (default: a bundled sample)')
    .addOption(presetFlag())
    .addOption(
      new Option('-m, --model <file>', 'layers as .json, or a trained model to start from').conflicts('preset'),
    )
    .option('-o, --output <file>', `where the model and its checkpoints go (default: ${DEFAULT_OUTPUT})`)
    .option('-f, --force', 'overwrite the output')
    .option('-r, --resume <file>', "go on with a checkpoint's run, exactly where it stopped")
    .option('--checkpoint-every <seconds>', 'save this often, and after each epoch', nonNegative, 60)
    .option('--watch', 'serve a live view to a browser on this machine')
    .addOption(
      new Option('--watch-port <port>', 'where to serve it (default: any free port)')
        .argParser(port)
        .implies({ watch: true }),
    )
    .optionsGroup('On a pretrained backbone:')
    .option('--backbone [source]', `learn from photos on a file, or on one of ${Object.keys(backbones).join(', ')}`)
    .addOption(new Option('--job <name>', 'for annotations that serve several jobs').choices(JOB_NAMES))
    .option('--fine-tune', "thaw the backbone's last blocks (default: for boxes and masks)")
    .option('--no-fine-tune', 'keep all of it frozen')
    .option('--half', 'save the weights as half floats');
  return addModelFlags(addDataFlags(addSettingFlags(command))).action(action);
}
