// npm run api [-- --check]: rewrites the report of the public API in api/, or fails if it is out of date.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { cliReports } from './api/cli-report.js';
import { emitDeclarations } from './build/declarations.js';
import { buildPackage } from './build/package.js';
import { main, ToolError } from './setup/commands.js';
import { listFiles, readJson, root, writeIfChanged } from './setup/files.js';

await main(async () => {
  const { values } = parseArgs({ options: { check: { type: 'boolean' } } });
  await buildPackage({ js: true });
  emitDeclarations();
  const { typeReports } = await import('./api/types-report.js');
  const manifest = readJson(join(root, 'package.json'));
  const reports = new Map([...typeReports(manifest.exports), ...cliReports(manifest.bin)]);

  const folder = join(root, 'api');
  const committed = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : undefined);
  const names = new Set([...reports.keys(), ...listFiles(folder, /\./)]);
  const stale = [...names].filter((name) => committed(name) !== reports.get(name));
  if (stale.length === 0) return console.log('The API report is up to date.');
  if (values.check) {
    throw new ToolError(
      `The public API differs from its report (${stale.join(', ')}). ` +
        'Run `npm run api`, and commit the change in api/ if it is meant.',
    );
  }
  for (const name of stale) {
    if (reports.has(name)) writeIfChanged(join(folder, name), reports.get(name));
    else rmSync(join(folder, name));
    console.log(`Updated api/${name}`);
  }
});
