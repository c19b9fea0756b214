// convlet detect: lists the objects or faces in images.
import { Command } from 'commander';
import { DETECTOR_FORMAT_NAMES } from '../../tasks/detectors/formats.js';
import { type Detection, loadDetector } from '../../tasks/index.js';
import { answerEach } from '../answers.js';
import { addTaskFlags, formatFlag, sizeFlag, type TaskFlags, taskLabelsFlag, withTask } from '../flags/task.js';
import { fraction } from '../flags/values.js';
import { percent } from '../format.js';

function detectionText({ label, score, box }: Detection): string {
  const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(Math.round);
  return `${label} ${percent(score)} at ${width}x${height}+${x}+${y}`;
}

function action(images: string[], flags: TaskFlags & { threshold?: number }): Promise<void> {
  return withTask(loadDetector, flags, (detector) =>
    answerEach(
      images,
      flags,
      async (image) => ({ detections: await detector.run(image, { threshold: flags.threshold }) }),
      ({ detections }) => detections.map(detectionText).join(', ') || 'nothing found',
    ),
  );
}

export function detectCommand(): Command {
  const command = new Command('detect')
    .summary('find objects or faces')
    .description('Find objects, or faces with --model ultraface. A box is shown as WIDTHxHEIGHT+LEFT+TOP.')
    .argument('<images...>', 'image files')
    .option('--threshold <score>', 'the least score (default: 0.3 for yolox-nano, 0.7 for ultraface)', fraction);
  return addTaskFlags(command, 'yolox-nano')
    .addOption(formatFlag(DETECTOR_FORMAT_NAMES))
    .addOption(taskLabelsFlag())
    .addOption(sizeFlag())
    .action(action);
}
