// convlet predict: classifies image files.
import { Command } from 'commander';
import { ConvletError, type ErrorCode, type Model, type Prediction } from '../../index.js';
import { EXIT } from '../failure.js';
import { addModelFlags, type ModelFlags, openModel, requirePreprocessing, withModel } from '../flags/model.js';
import { positiveInteger } from '../flags/values.js';
import { percent } from '../format.js';
import { note, print, printJson } from '../terminal.js';

interface Flags extends ModelFlags {
  top: number;
  json?: boolean;
}

type Result =
  { image: string; predictions: Prediction[] } | { image: string; error: { code: ErrorCode; message: string } };

const IMAGE_FAULTS: ErrorCode[] = ['INVALID_DATA', 'IO_ERROR', 'LIMIT_EXCEEDED'];

async function classify(model: Model, image: string, top: number): Promise<Result> {
  try {
    return { image, predictions: (await model.classify(image)).slice(0, top) };
  } catch (error) {
    if (!(error instanceof ConvletError) || !IMAGE_FAULTS.includes(error.code)) throw error;
    return { image, error: { code: error.code, message: error.message } };
  }
}

async function action(path: string, images: string[], flags: Flags): Promise<void> {
  await withModel(openModel(path, flags), async (model) => {
    requirePreprocessing(model);
    const results: Result[] = [];
    for (const image of images) {
      const result = await classify(model, image, flags.top);
      results.push(result);
      if ('error' in result) {
        note(`error: ${result.error.message}`);
        process.exitCode = EXIT.failure;
      } else if (!flags.json) {
        print(
          `${image}: ${result.predictions.map(({ label, probability }) => `${label} ${percent(probability)}`).join(', ')}`,
        );
      }
    }
    if (flags.json) printJson(results);
  });
}

export function predictCommand(): Command {
  const command = new Command('predict')
    .summary('classify images')
    .description('Classify images. One that cannot be read is reported, and the others still get their answers.')
    .argument('<model>', 'an ONNX file')
    .argument('<images...>', 'image files')
    .option('--top <count>', 'how many classes to show', positiveInteger, 3);
  return addModelFlags(command).action(action);
}
