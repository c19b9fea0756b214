// convlet remove-background: makes a photo's background transparent.
import { Command } from 'commander';
import { MASK_FORMAT_NAMES } from '../../tasks/background.js';
import { loadBackgroundRemover } from '../../tasks/index.js';
import { addTaskFlags, formatFlag, sizeFlag, type TaskFlags, withTask } from '../flags/task.js';
import { addOutputFlags, chooseOutput, type OutputFlags, writeImage } from '../image-output.js';

const SUFFIX = 'cutout';

async function action(image: string, flags: TaskFlags & OutputFlags): Promise<void> {
  const path = chooseOutput(image, SUFFIX, flags);
  await withTask(loadBackgroundRemover, flags, async (remover) => writeImage(await remover.run(image), path, flags));
}

export function removeBackgroundCommand(): Command {
  const command = new Command('remove-background')
    .summary("remove a photo's background")
    .description("Make a photo's background transparent.")
    .argument('<image>', 'an image file');
  return addTaskFlags(addOutputFlags(command, SUFFIX), 'u2netp')
    .addOption(formatFlag(MASK_FORMAT_NAMES))
    .addOption(sizeFlag())
    .action(action);
}
