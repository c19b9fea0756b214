// convlet evaluate: scores a model on labelled data.
import { Command } from 'commander';
import type { Evaluation } from '../../index.js';
import { flagOf, usageError } from '../failure.js';
import { addDataFlags, type DataFlags, partsOf } from '../flags/data.js';
import { addModelFlags, type ModelFlags, openModel, withModel } from '../flags/model.js';
import { positiveInteger } from '../flags/values.js';
import { count, percent, score, table } from '../format.js';
import { readForModel } from '../model-data.js';
import { annotationKindOf, scorePhotos, SCORING_FLAGS } from '../photo-scores.js';
import { print, printJson } from '../terminal.js';

interface Flags extends DataFlags, ModelFlags {
  batchSize?: number;
  confusion?: boolean;
  output?: string;
  force?: boolean;
  json?: boolean;
}

function classTable({ classes }: Evaluation, heading: string): string[] {
  const rows = classes.map(({ label, support, precision, recall, f1 }) => [
    label,
    count(support),
    ...[precision, recall, f1].map(percent),
  ]);
  return table([[heading, 'Samples', 'Precision', 'Recall', 'F1'], ...rows]);
}

function confusionTable({ classes, confusion }: Evaluation): string[] {
  const rows = confusion.map((row, index) => [`${index} ${classes[index].label}`, ...row.map(String)]);
  return table([['True \\ predicted', ...classes.map((_, index) => String(index))], ...rows]);
}

async function action(path: string, paths: string[], flags: Flags, command: Command): Promise<void> {
  await withModel(openModel(path, flags), async (model) => {
    const kind = annotationKindOf(model);
    if (kind && paths.length === 0) throw usageError(`Give the photos with ${kind} on which to score the model.`);
    const unfit = Object.keys(flags).find(
      (name) => command.getOptionValueSource(name) === 'cli' && !SCORING_FLAGS.includes(name),
    );
    if (kind && unfit) throw usageError(`${flagOf(unfit)} does not apply to a model that gives ${kind}.`);
    if (kind) return scorePhotos(path, kind, paths, flags);
    if (flags.output !== undefined) throw usageError('--output draws boxes or masks, and this model gives neither.');
    const parts = await partsOf(paths, flags);
    const part = flags.part ?? (parts.length > 1 && !flags.arrays ? parts.at(-1) : undefined);
    const targetKind = flags.targetKind ?? (model.task === 'tags' ? 'tags' : undefined);
    const data = await readForModel(model, paths, { ...flags, targetKind }, part);
    const evaluation = await model.evaluate(data, { batchSize: flags.batchSize, checkScale: flags.checkScale });
    const [samples] = data.inputs.shape;
    if (flags.json) return printJson({ part, samples, ...evaluation });

    print(`${count(samples)} ${part ? `${part} ` : ''}samples: ${score(evaluation.loss, evaluation.accuracy)}`);
    if (evaluation.classes.length === 0) return;
    print('', ...classTable(evaluation, model.task === 'tags' ? 'Tag' : 'Class'));
    if (flags.confusion && evaluation.confusion.length > 0) print('', ...confusionTable(evaluation));
  });
}

export function evaluateCommand(): Command {
  const command = new Command('evaluate')
    .summary('score a model on labelled data')
    .description('Score a model on labelled data: on its test part, if it has parts.')
    .argument('<model>', 'an ONNX file')
    .argument('[data...]', 'as for train (default: the bundled sample)')
    .option('-b, --batch-size <count>', 'samples at a time', positiveInteger)
    .option('--confusion', 'also print the confusion matrix')
    .option('-o, --output <folder>', "draw a detector's or segmenter's results there, with the truth")
    .option('--force', 'overwrite pictures');
  return addModelFlags(addDataFlags(command)).action(action);
}
