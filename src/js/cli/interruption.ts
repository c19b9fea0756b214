// Turns Ctrl-C, `kill` and the closing of the terminal into an abort, so that a command can save its work first.
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { isatty } from 'node:tty';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Under `npx` one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

const TERMINAL_DESCRIPTORS = [0, 1, 2].filter(isatty);

/** As it exits, Node restores the settings of each terminal that it has open, and crashes if that one is gone. */
function closeLostTerminal(): void {
  for (const descriptor of TERMINAL_DESCRIPTORS) if (!isatty(descriptor)) closeSync(descriptor);
}

/** After a signal the exit code is the shell's for it. A second Ctrl-C ends the process at once. */
export async function interruptibly<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  let firstAt = Infinity;
  const onSignal = (name: NodeJS.Signals) => {
    process.exitCode = 128 + constants.signals[name];
    // A hang-up may come twice, from the shell and from the terminal, and never means that saving should be skipped.
    if (name !== 'SIGHUP' && performance.now() - firstAt > ECHO_MS) process.exit();
    if (!controller.signal.aborted) process.on('exit', closeLostTerminal);
    firstAt = Math.min(firstAt, performance.now());
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  try {
    return await work(controller.signal);
  } finally {
    if (!controller.signal.aborted) for (const name of SIGNALS) process.off(name, onSignal);
  }
}
