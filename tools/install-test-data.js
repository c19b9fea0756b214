// Installs the Debian packages whose data some tests read in place. Without them those tests are skipped.
import { existsSync } from 'node:fs';
import { main, ToolError } from './setup/commands.js';
import { aptInstall } from './setup/debian.js';

const PACKAGES = {
  'dataset-fashion-mnist': '/usr/share/datasets/fashion-mnist',
  'libonnx-testdata': '/usr/share/libonnx-testdata',
};

await main(() => {
  const missing = Object.keys(PACKAGES).filter((name) => !existsSync(PACKAGES[name]));
  if (missing.length > 0 && !aptInstall(missing)) {
    throw new ToolError(`Test data is missing. Install it with: sudo apt install ${missing.join(' ')}`);
  }
});
