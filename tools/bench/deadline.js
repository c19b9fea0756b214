// Stops waiting for a contestant that hangs.
import { ToolError } from '../setup/commands.js';

export class TimeoutError extends ToolError {}

/** Settles as `work` does, or rejects once `seconds` have passed. `who` is the subject of the message. */
export function withDeadline(work, seconds, who) {
  let timer;
  const expiry = new Promise((_, reject) => {
    const message = `${who} gave no answer in ${seconds} s. If it is only slow, raise --timeout.`;
    timer = setTimeout(() => reject(new TimeoutError(message)), 1000 * seconds);
  });
  return Promise.race([work, expiry]).finally(() => clearTimeout(timer));
}
