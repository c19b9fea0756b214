// convlet classify: names what photos show, with a model that was trained on ImageNet.
import { Command, Option } from 'commander';
import { loadClassifier } from '../../tasks/index.js';
import { answerEach, predictionsText } from '../answers.js';
import { addTaskFlags, sizeFlag, type TaskFlags, taskLabelsFlag, withTask } from '../flags/task.js';
import { positiveInteger } from '../flags/values.js';

function action(images: string[], flags: TaskFlags & { top: number }): Promise<void> {
  return withTask(loadClassifier, flags, (classifier) => {
    const classify = async (image: string) => ({ predictions: await classifier.run(image, { top: flags.top }) });
    return answerEach(images, flags, classify, predictionsText);
  });
}

export function classifyCommand(): Command {
  const command = new Command('classify')
    .summary('name what photos show')
    .description("Name what photos show, among ImageNet's 1,000 classes. For a model that you trained, use predict.")
    .argument('<images...>', 'image files')
    .option('--top <count>', 'how many classes to show', positiveInteger, 3);
  const resize = new Option('--resize <rule>', 'whether the model sees the middle of a photo, or all of it').choices([
    'crop',
    'stretch',
  ]);
  const task = new Option('--task <kind>', 'whether logits stand for one class or for tags').choices(['class', 'tags']);
  return addTaskFlags(command, 'squeezenet')
    .addOption(taskLabelsFlag())
    .addOption(task)
    .addOption(resize)
    .addOption(sizeFlag())
    .action(action);
}
