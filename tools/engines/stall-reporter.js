// A reporter for `node --test`. It gives, as JSON, the files that failed because Firefox stalled, and whether anything
// else failed.
import { inspect } from 'node:util';
import { STALL_MESSAGE } from './worker-stall.js';

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* stallReporter(events) {
  const failures = [];
  const announced = new Set();
  let hasSkips = false;
  for await (const { type, data } of events) {
    if (type === 'test:stderr' && data.message.includes(STALL_MESSAGE)) announced.add(data.file);
    if (type === 'test:pass' && (data.skip || data.todo)) hasSkips = true;
    if (type === 'test:fail' && data.details.error.failureType !== 'subtestsFailed') failures.push(data);
  }
  // What a file throws outside its tests arrives only as an exit code.
  const isStall = ({ file, details: { error } }) =>
    'exitCode' in error ? announced.has(file) : inspect(error).includes(STALL_MESSAGE);
  yield JSON.stringify({
    stalledFiles: [...new Set(failures.filter(isStall).map(({ file }) => file))],
    hasOtherFailure: !failures.every(isStall) || (hasSkips && Boolean(process.env.CI)),
  });
}
