// A reporter for `node --test` that ends the run with a list of the skipped tests, and fails it for them in CI.

export default async function* skipReporter(events) {
  const skipped = [];
  for await (const { type, data } of events) {
    const reason = (type === 'test:pass' || type === 'test:fail') && (data.skip || data.todo);
    if (reason) skipped.push(`  ${data.name}: ${reason === true ? 'no reason given' : reason}\n`);
  }
  if (skipped.length === 0) return;
  yield `\nSKIPPED, AND SO NOT CHECKED (${skipped.length}):\n${skipped.join('')}`;
  if (process.env.CI) {
    yield 'CI skips no test.\n';
    process.exitCode = 1;
  }
}
