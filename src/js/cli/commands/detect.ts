// convlet detect: lists the objects or faces in images.
import { Command } from 'commander';
import { DETECTOR_FORMAT_NAMES } from '../../tasks/detectors/formats.js';
import { type Detection, loadDetector, type ObjectMask, readImage } from '../../tasks/index.js';
import { answerEach } from '../answers.js';
import { addTaskFlags, formatFlag, sizeFlag, type TaskFlags, taskLabelsFlag, withTask } from '../flags/task.js';
import { fraction, sizes } from '../flags/values.js';
import { count, percent } from '../format.js';
import { findImages, pictureSaver } from '../image-lists.js';
import { isSeen, withBoxes } from '../photo-pictures.js';

interface Flags extends TaskFlags {
  threshold?: number;
  output?: string;
  force?: boolean;
}

/** JSON has no bytes, so a mask is the lengths of its runs of 0 and of 1 in turn, row by row, starting with 0. */
type PrintedMask = Omit<ObjectMask, 'data'> & { pixels: number; runs: number[] };
type PrintedDetection = Omit<Detection, 'mask'> & { mask?: PrintedMask };

function printedMask({ data, ...place }: ObjectMask): PrintedMask {
  const runs = [0];
  for (const value of data) {
    if (value === runs.length % 2) runs.push(0);
    runs[runs.length - 1]++;
  }
  return { ...place, pixels: runs.reduce((sum, length, at) => sum + (at % 2) * length, 0), runs };
}

function detectionText({ label, score, box, mask, keypoints }: PrintedDetection): string {
  const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(Math.round);
  const points = keypoints?.map((point) => (isSeen(point) ? `+${Math.round(point.x)}+${Math.round(point.y)}` : '-'));
  const more = mask
    ? ` with a mask of ${count(mask.pixels)} pixels`
    : points
      ? ` with keypoints ${points.join(' ')}`
      : '';
  return `${label} ${percent(score)} at ${width}x${height}+${x}+${y}${more}`;
}

async function action(given: string[], flags: Flags): Promise<void> {
  const images = await findImages(given);
  const save = pictureSaver(images, flags);
  await withTask(loadDetector, flags, (detector) => {
    async function detect(image: string): Promise<{ detections: PrintedDetection[]; output?: string }> {
      const found = await detector.run(image, { threshold: flags.threshold });
      const detections = found.map(({ mask, ...rest }) => ({ ...rest, mask: mask && printedMask(mask) }));
      if (flags.output === undefined) return { detections };
      return { detections, output: await save(image, 'boxes', await withBoxes(await readImage(image), found)) };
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
    .description(
      'Find objects, or faces with --model ultraface. A box is shown as WIDTHxHEIGHT+LEFT+TOP, and a keypoint as +X+Y, ' +
        'or as - if it is hidden.',
    )
    .argument('<images...>', 'image files, or folders of them')
    .option('--threshold <score>', 'the least score (default: 0.3 for yolox-nano, 0.7 for ultraface)', fraction)
    .option('-o, --output <folder>', 'also draw the boxes, masks and keypoints, into NAME-boxes.png there')
    .option('--force', 'overwrite pictures');
  return addTaskFlags(command, 'yolox-nano')
    .addOption(formatFlag(DETECTOR_FORMAT_NAMES))
    .addOption(taskLabelsFlag())
    .addOption(sizeFlag())
    .option('--keypoint-shape <NxD>', 'for a pose model that does not say: its keypoints, as in 17x3', sizes)
    .action(action);
}
