// A reporter for `node --test` that ends the run with a list of the skipped tests, and fails it for them in CI.
// It also adds the cause of each failure to the file that CONVLET_FAILURES names, for the end of a longer log.
import { appendFileSync } from 'node:fs';

const LINES_OF_MESSAGE = 4;

function describeFailure({ name, details: { error } }) {
  const cause = error.cause ?? error;
  const lines = String(cause.message ?? cause).split('\n');
  const place = /\btests\/\S+:\d+/.exec(cause.stack)?.[0];
  const parts = [place ? `${name} (${place})` : name, ...lines.filter(Boolean).slice(0, LINES_OF_MESSAGE)];
  return `${parts.join('\n  ')}\n`;
}

export default async function* closingReporter(events) {
  const { CI, CONVLET_FAILURES } = process.env;
  const skipped = [];
  for await (const { type, data } of events) {
    const reason = (type === 'test:pass' || type === 'test:fail') && (data.skip || data.todo);
    if (reason) skipped.push(`  ${data.name}: ${reason === true ? 'no reason given' : reason}\n`);
    const hasFailed = type === 'test:fail' && data.details.error.failureType !== 'subtestsFailed';
    if (hasFailed && CONVLET_FAILURES) appendFileSync(CONVLET_FAILURES, describeFailure(data));
  }
  if (skipped.length === 0) return;
  yield `\nSKIPPED, AND SO NOT CHECKED (${skipped.length}):\n${skipped.join('')}`;
  if (CI) {
    yield 'CI skips no test.\n';
    process.exitCode = 1;
  }
}
