// The flags that say which model a task uses, and the loading itself.
import { type Command, Option } from 'commander';
import type { LoadProgress } from '../../index.js';
import type { Model } from '../../index.js';
import { pretrained, type PretrainedName, type TaskOptions } from '../../tasks/index.js';
import { LABEL_SETS } from '../../tasks/open.js';
import { byteSize } from '../format.js';
import { showStatus } from '../terminal.js';
import {
  addPreprocessingFlags,
  backendFlag,
  engineOptionsOf,
  labelsOf,
  type ModelFlags,
  notingFallback,
  preprocessingOf,
  threadsFlag,
} from './model.js';
import { sizes } from './values.js';

export interface TaskFlags extends ModelFlags {
  model: string;
  format?: string;
  resize?: string;
  size?: number[];
  keypointShape?: number[];
  json?: boolean;
}

export const formatFlag = (names: string[]) =>
  new Option('--format <name>', 'what kind of model the file is, if it does not say').choices(names);

export const sizeFlag = () =>
  new Option('--size <HxW>', 'the height and width for a model that leaves them free').argParser(sizes);

export const taskLabelsFlag = () =>
  new Option('--labels <file>', `the names of the classes, one on each line; or ${Object.keys(LABEL_SETS).join(', ')}`);

export function addTaskFlags(command: Command, usual: PretrainedName): Command {
  const names = Object.entries(pretrained).flatMap(([name, { task }]) =>
    task === pretrained[usual].task ? [name] : [],
  );
  command
    .optionsGroup('Model:')
    .option('-m, --model <source>', `a file, a folder, a URL, or a name to download: ${names.join(', ')}`, usual)
    .addOption(backendFlag())
    .addOption(threadsFlag());
  return addPreprocessingFlags(command);
}

export function showDownload({ file, loaded, total }: LoadProgress): void {
  showStatus(`Reading ${byteSize(loaded)}${total === null ? '' : ` of ${byteSize(total)}`}: ${file}`);
}

export async function withTask<Task extends { model: Model; dispose(): Promise<void> }>(
  load: (source: string, options: TaskOptions) => Promise<Task>,
  flags: TaskFlags,
  work: (task: Task) => Promise<void>,
): Promise<void> {
  const { format, resize, size, keypointShape, task: kind } = flags;
  const labels = Object.hasOwn(LABEL_SETS, flags.labels ?? '') ? flags.labels : labelsOf(flags);
  // A loader refuses the options of other loaders, even as undefined.
  const stated = Object.entries({ labels, format, resize, size, keypointShape, task: kind }).filter(
    ([, value]) => value !== undefined,
  );
  const options = { ...engineOptionsOf(flags), preprocessing: preprocessingOf(flags), onProgress: showDownload };
  const task = await load(flags.model, { ...options, ...Object.fromEntries(stated) });
  showStatus('');
  notingFallback(task.model, flags);
  try {
    await work(task);
  } finally {
    await task.dispose();
  }
}
