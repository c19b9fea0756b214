// How a command fails: its message and its exit code.
import { CommanderError } from 'commander';
import { ConvletError } from '../index.js';
import { note, printJson } from './terminal.js';

export const EXIT = { failure: 1, usage: 2, wrongResult: 3 };

export const usageError = (message: string) => new ConvletError('INVALID_OPTION', message);

export const flagOf = (option: string): string =>
  `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** The readers' messages name their options, most of which are flags of the same name here. */
function inFlagTerms(message: string): string {
  return message
    .replace(/[Ss]et the `checkScale` option to false[^.]*/, 'give --no-check-scale')
    .replace(/[Tt]he `(\w+)` option/g, (_, option: string) =>
      option === 'onUnreadable' ? '--skip-unreadable' : flagOf(option),
    )
    .replace(/'(binaryC|c)rossEntropy'/g, (_, start) => `'${start === 'c' ? '' : 'binary-'}cross-entropy'`);
}

/** Returns the exit code. */
export function reportFailure(error: unknown, asJson: boolean): number {
  if (error instanceof CommanderError) {
    // Commander has printed the message, the help or the version.
    if (error.exitCode === 0) return 0;
    if (asJson) printJson({ error: { code: 'INVALID_OPTION', message: error.message.replace(/^error: /, '') } });
    return EXIT.usage;
  }
  const isKnown = error instanceof ConvletError;
  const code = isKnown ? error.code : 'INTERNAL';
  const message = isKnown ? inFlagTerms(error.message) : String((error as Error)?.stack ?? error);
  note(...`error: ${message}`.split('\n'));
  if (asJson) printJson({ error: { code, message } });
  return code === 'INVALID_OPTION' ? EXIT.usage : EXIT.failure;
}
