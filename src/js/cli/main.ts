#!/usr/bin/env node
// The command line. Each command is a file in commands/.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { benchCommand } from './commands/bench.js';
import { checkCommand } from './commands/check.js';
import { classifyCommand } from './commands/classify.js';
import { convertCommand } from './commands/convert.js';
import { detectCommand } from './commands/detect.js';
import { evaluateCommand } from './commands/evaluate.js';
import { inspectCommand } from './commands/inspect.js';
import { predictCommand } from './commands/predict.js';
import { quantizeCommand } from './commands/quantize.js';
import { removeBackgroundCommand } from './commands/remove-background.js';
import { segmentCommand } from './commands/segment.js';
import { trainCommand } from './commands/train.js';
import { upscaleCommand } from './commands/upscale.js';
import { reportFailure } from './failure.js';
import { safeLines } from './terminal.js';

const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

const program = new Command('convlet')
  .description('Train and run convolutional networks.')
  .version(version)
  .showHelpAfterError('Add --help to see the options.')
  .configureOutput({ outputError: (text, write) => write(safeLines(text)) })
  .exitOverride();

const tasks = [removeBackgroundCommand(), upscaleCommand(), detectCommand(), segmentCommand(), classifyCommand()];
for (const command of [
  trainCommand(),
  evaluateCommand(),
  predictCommand(),
  quantizeCommand(),
  inspectCommand(),
  convertCommand(),
  benchCommand(),
  checkCommand(),
  ...tasks,
]) {
  command.optionsGroup('Options:').option('--json', 'print the result, or the error, as JSON');
  program.addCommand(command.copyInheritedSettings(program));
}

// A reader such as `head` may close the pipe early, and a terminal may close. Neither must cost a run its checkpoint.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && !(error.code === 'EIO' && stream.isTTY)) throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error, process.argv.includes('--json'));
}
