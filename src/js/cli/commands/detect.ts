// convlet detect: lists the objects or faces in images.
import { Command } from 'commander';
import { DETECTOR_FORMAT_NAMES } from '../../tasks/detectors/formats.js';
import { type Detection, loadDetector, readImage } from '../../tasks/index.js';
import { answerEach } from '../answers.js';
import { addTaskFlags, formatFlag, sizeFlag, type TaskFlags, taskLabelsFlag, withTask } from '../flags/task.js';
import { fraction } from '../flags/values.js';
import { percent } from '../format.js';
import { findImages, pictureSaver } from '../image-lists.js';
import { withBoxes } from '../photo-pictures.js';

interface Flags extends TaskFlags {
  threshold?: number;
  output?: string;
  force?: boolean;
}

function detectionText({ label, score, box }: Detection): string {
  const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(Math.round);
  return `${label} ${percent(score)} at ${width}x${height}+${x}+${y}`;
}

async function action(given: string[], flags: Flags): Promise<void> {
  const images = await findImages(given);
  const save = pictureSaver(images, flags);
  await withTask(loadDetector, flags, (detector) => {
    async function detect(image: string): Promise<{ detections: Detection[]; output?: string }> {
      const detections = await detector.run(image, { threshold: flags.threshold });
      if (flags.output === undefined) return { detections };
      return { detections, output: await save(image, 'boxes', await withBoxes(await readImage(image), detections)) };
    }
    return answerEach([...images.keys()], flags, detect, ({ detections, output }) => {
      const found = detections.map(detectionText).join(', ') || 'nothing found';
      return output === undefined ? found : `${found}; wrote ${output}`;
    });
  });
}

export function detectCommand(): Command {
  const command = new Command('detect')
    .summary('find objects or faces')
    .description('Find objects, or faces with --model ultraface. A box is shown as WIDTHxHEIGHT+LEFT+TOP.')
    .argument('<images...>', 'image files, or folders of them')
    .option('--threshold <score>', 'the least score (default: 0.3 for yolox-nano, 0.7 for ultraface)', fraction)
    .option('-o, --output <folder>', 'also draw the boxes, into NAME-boxes.png there')
    .option('--force', 'overwrite pictures');
  return addTaskFlags(command, 'yolox-nano')
    .addOption(formatFlag(DETECTOR_FORMAT_NAMES))
    .addOption(taskLabelsFlag())
    .addOption(sizeFlag())
    .action(action);
}
