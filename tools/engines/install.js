// Installs what the engines of table.js need.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ensureCondaPrefix, findConda, isCached } from '../setup/cache.js';
import { ensureChromium } from '../setup/chromium.js';
import { ToolError, which } from '../setup/commands.js';
import { aptInstall } from '../setup/debian.js';
import { root } from '../setup/files.js';
import { ensureNodeModules } from '../setup/node-modules.js';
import { NEWEST_NODE } from './table.js';

const hasLibrary = (name) => readdirSync('/usr/lib').some((folder) => existsSync(join('/usr/lib', folder, name)));

const isThere = ({ program, libraries }) => (program ? which(program) : libraries.every(hasLibrary));

export function ensureBrowsers(engines) {
  const needs = new Set(engines.flatMap(({ needs }) => needs));
  const missing = [...needs].filter((need) => !isThere(need)).flatMap(({ packages }) => packages);
  if (missing.length > 0 && !aptInstall(missing)) {
    throw new ToolError(`Programs are missing. On Debian, install them with: sudo apt install ${missing.join(' ')}`);
  }
  if (engines.some(({ browser }) => browser === 'chromium')) ensureChromium();
  if (engines.some(({ browser }) => browser === 'firefox')) ensureNodeModules(join(root, 'tools/engines'));
}

/** Returns the program's path. */
export async function ensureNewestNode() {
  const prefix = `nodejs-${NEWEST_NODE}`;
  if (!isCached(prefix, 'bin/node') && !findConda()) {
    throw new ToolError(`Install micromamba to have Node ${NEWEST_NODE} fetched.`);
  }
  return join(await ensureCondaPrefix(prefix, 'bin/node', [`nodejs=${NEWEST_NODE}`]), 'bin/node');
}
