// convlet check: compares every back end with the reference, and times it.
import { Command, Option } from 'commander';
import { DEVICE_NAMES } from '../../devices/table.js';
import { type BackendName, checkBackends, type CheckProgress } from '../../index.js';
import { EXIT } from '../failure.js';
import { threadsFlag } from '../flags/model.js';
import { nonNegative } from '../flags/values.js';
import { print, printJson, showStatus } from '../terminal.js';

interface Flags {
  backend?: BackendName[];
  seconds?: number;
  threads?: number;
  json?: boolean;
}

// There is nothing to save, so Ctrl-C is left to end the process, which it does even inside a driver that hangs.
async function action({ backend: backends, seconds, threads, json }: Flags): Promise<void> {
  const onProgress = ({ message }: CheckProgress): void => showStatus(message);
  const report = await checkBackends({ backends, seconds, threads, onProgress }).finally(() => showStatus(''));
  if (json) printJson(report);
  else print(...report.text.split('\n'));
  const lacksNamed = backends && report.backends.some(({ state }) => state === 'unavailable');
  if (report.isWrong) process.exitCode = EXIT.wrongResult;
  else if (lacksNamed) process.exitCode = EXIT.failure;
}

export function checkCommand(): Command {
  return new Command('check')
    .summary("check this machine's back ends, for a bug report")
    .description(
      'Compare every back end with the reference, time the standard workloads, and print a report to paste into a ' +
        `bug. The exit code is ${EXIT.wrongResult} if a back end gives a wrong result or fails.`,
    )
    .addOption(new Option('--backend <names...>', 'check only these, which must then work').choices(DEVICE_NAMES))
    .option('--seconds <seconds>', 'how long to time each for (default: 30, or 5 on a software driver)', nonNegative)
    .addOption(threadsFlag())
    .action(action);
}
