// npm's `prepare`: builds the package when another project installs it from git. npm also runs this on `npm ci`,
// `npm install` and `npm pack` in a checkout, where the build is either not wanted yet or is done by `prepack`.
import { realpathSync } from 'node:fs';
import { buildPackage } from './build/package.js';
import { main } from './setup/commands.js';
import { root } from './setup/files.js';

const project = process.env.npm_config_local_prefix;
if (project && realpathSync(project) !== realpathSync(root)) await main(() => buildPackage({ probe: false }));
