// The flags that say which model a task uses, and the loading itself.
import type { Command } from 'commander';
import type { LoadProgress } from '../../index.js';
import { type LabelledTaskOptions, pretrained, type PretrainedName } from '../../tasks/index.js';
import { byteSize } from '../format.js';
import { showStatus } from '../terminal.js';
import { addPreprocessingFlags, labelsOf, type ModelFlags, preprocessingOf, threadsFlag } from './model.js';

export interface TaskFlags extends ModelFlags {
  model: string;
  json?: boolean;
}

export function addTaskFlags(command: Command, usual: PretrainedName): Command {
  const names = Object.entries(pretrained).flatMap(([name, { task }]) =>
    task === pretrained[usual].task ? [name] : [],
  );
  command
    .optionsGroup('Model:')
    .option('-m, --model <source>', `a file, a folder, a URL, or a name to download: ${names.join(', ')}`, usual)
    .addOption(threadsFlag());
  return addPreprocessingFlags(command);
}

function showDownload({ file, loaded, total }: LoadProgress): void {
  showStatus(`Reading ${byteSize(loaded)}${total === null ? '' : ` of ${byteSize(total)}`}: ${file}`);
}

export async function withTask<Task extends { dispose(): Promise<void> }>(
  load: (source: string, options: LabelledTaskOptions) => Promise<Task>,
  flags: TaskFlags,
  work: (task: Task) => Promise<void>,
): Promise<void> {
  const labels = labelsOf(flags);
  const options = { threads: flags.threads, preprocessing: preprocessingOf(flags), onProgress: showDownload };
  const task = await load(flags.model, labels ? { ...options, labels } : options);
  showStatus('');
  try {
    await work(task);
  } finally {
    await task.dispose();
  }
}
