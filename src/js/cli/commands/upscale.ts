// convlet upscale: enlarges an image.
import { Command } from 'commander';
import { loadUpscaler, type TaskProgress } from '../../tasks/index.js';
import { addTaskFlags, type TaskFlags, withTask } from '../flags/task.js';
import { numberWhere } from '../flags/values.js';
import { addOutputFlags, chooseOutput, type OutputFlags, writeImage } from '../image-output.js';
import { showStatus } from '../terminal.js';

const SUFFIX = 'upscaled';

const mebibytes = numberWhere(
  'a whole number from 1 to 4096',
  (value) => Number.isInteger(value) && value >= 1 && value <= 4096,
);

async function action(image: string, flags: TaskFlags & OutputFlags & { memory: number }): Promise<void> {
  const path = chooseOutput(image, SUFFIX, flags);
  const onProgress = ({ done, total }: TaskProgress) => showStatus(`Upscaling: ${done} of ${total} tiles`);
  await withTask(loadUpscaler, flags, async (upscaler) =>
    writeImage(await upscaler.run(image, { memoryBudget: flags.memory * 2 ** 20, onProgress }), path, flags),
  );
}

export function upscaleCommand(): Command {
  const command = new Command('upscale')
    .summary('enlarge an image')
    .description("Enlarge an image by the model's scale, in tiles. Transparency is kept.")
    .argument('<image>', 'an image file')
    .option('--memory <MiB>', 'the working memory for one tile', mebibytes, 256);
  return addTaskFlags(addOutputFlags(command, SUFFIX), 'srvgg-x2').action(action);
}
