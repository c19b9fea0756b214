// convlet segment: gives each pixel of an image a class.
import { Command } from 'commander';
import { loadSegmenter, readImage, type Segmentation } from '../../tasks/index.js';
import { answerEach } from '../answers.js';
import { addPreprocessingFlags, backendFlag, threadsFlag } from '../flags/model.js';
import { formatFlag, sizeFlag, type TaskFlags, taskLabelsFlag, withTask } from '../flags/task.js';
import { percent } from '../format.js';
import { findImages, pictureSaver } from '../image-lists.js';
import { classPicture, withMask } from '../photo-pictures.js';

interface Flags extends TaskFlags {
  output: string;
  force?: boolean;
}

/** The classes that the image shows, each with its share of the pixels. */
function sharesOf({ mask, labels }: Segmentation): { label: string; index: number; share: number }[] {
  const counts = labels.map(() => 0);
  for (const index of mask) counts[index]++;
  return labels
    .map((label, index) => ({ label, index, share: counts[index] / mask.length }))
    .filter(({ share }) => share > 0);
}

async function action(given: string[], flags: Flags): Promise<void> {
  const images = await findImages(given);
  const save = pictureSaver(images, flags);
  await withTask(loadSegmenter, flags, (segmenter) => {
    async function segment(image: string) {
      const result = await segmenter.run(image);
      const output = await save(image, 'mask', withMask(await readImage(image), result.mask));
      const indices = await save(image, 'classes', classPicture(result.mask, result.width, result.height));
      return { classes: sharesOf(result), output, indices };
    }
    return answerEach([...images.keys()], flags, segment, ({ classes, output, indices }) => {
      const shares = classes.map(({ label, share }) => `${label} ${percent(share)}`);
      return `${shares.join(', ')}; wrote ${output} and ${indices}`;
    });
  });
}

export function segmentCommand(): Command {
  const command = new Command('segment')
    .summary('give each pixel a class')
    .description(
      "Give each pixel a class. NAME-mask.png shows the classes on the photo, and NAME-classes.png has each pixel's " +
        'class number as its grey.',
    )
    .argument('<images...>', 'image files, or folders of them')
    .option('-o, --output <folder>', 'where the pictures go', '.')
    .option('--force', 'overwrite pictures')
    .optionsGroup('Model:')
    .requiredOption('-m, --model <source>', 'a file, a folder or a URL')
    .addOption(backendFlag())
    .addOption(threadsFlag());
  return addPreprocessingFlags(command)
    .addOption(formatFlag(['probabilities', 'logits']))
    .addOption(taskLabelsFlag())
    .addOption(sizeFlag())
    .action(action);
}
