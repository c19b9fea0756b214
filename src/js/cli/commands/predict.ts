// convlet predict: classifies image files.
import { Command } from 'commander';
import { answerEach, predictionsText } from '../answers.js';
import { addModelFlags, type ModelFlags, openModel, requirePreprocessing, withModel } from '../flags/model.js';
import { positiveInteger } from '../flags/values.js';

interface Flags extends ModelFlags {
  top: number;
  json?: boolean;
}

async function action(path: string, images: string[], flags: Flags): Promise<void> {
  await withModel(openModel(path, flags), async (model) => {
    requirePreprocessing(model);
    const classify = async (image: string) => ({ predictions: (await model.classify(image)).slice(0, flags.top) });
    await answerEach(images, flags, classify, predictionsText);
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
