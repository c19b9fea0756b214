// npm run build [-- --dev[=FLAVOUR]] [--js] [--sanitize]; docs/development.md describes the options.
import { parseArgs } from 'node:util';
import { FLAVOURS } from './build/engine.js';
import { buildPackage, DEV_FLAVOUR } from './build/package.js';
import { main, ToolError } from './setup/commands.js';

await main(async () => {
  const { values } = parseArgs({
    args: process.argv.slice(2).map((arg) => (arg === '--dev' ? `--dev=${DEV_FLAVOUR}` : arg)),
    options: { dev: { type: 'string' }, js: { type: 'boolean' }, sanitize: { type: 'boolean' } },
  });
  if (values.dev !== undefined && !FLAVOURS.includes(values.dev)) {
    throw new ToolError(`Unknown flavour "${values.dev}". Choose from ${FLAVOURS.join(', ')}.`);
  }
  await buildPackage(values);
});
