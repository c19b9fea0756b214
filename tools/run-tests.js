// node tools/run-tests.js FILES: runs test files of any name as `npm test` runs its own, on the package as it is built.
import { main, resolveArgument, ToolError } from './setup/commands.js';
import { testsPass } from './test/run-files.js';

await main(() => {
  const files = process.argv.slice(2).map(resolveArgument);
  if (files.length === 0) throw new ToolError('Name the test files.');
  if (!testsPass(files, { concurrency: 2 })) throw new ToolError('Some tests failed; see above.');
});
