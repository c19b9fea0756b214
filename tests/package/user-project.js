// A user's project outside the checkout, with the package installed in it by npm.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../tools/setup/files.js';
import { temporaryFolder } from '../support/temporary-folder.js';

/** No tool may call home, and none may think that it is a part of this test run or of a script of the checkout. */
const environment = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cache))|NODE_TEST)/.test(name)),
  ),
  NEXT_TELEMETRY_DISABLED: '1',
  NO_COLOR: '1',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
  npm_config_update_notifier: 'false',
};

/** Resolves to `{ stdout, stderr }`. If the program fails, the error holds both. */
export async function run(cwd, [command, ...args], variables = {}) {
  const options = { cwd, env: { ...environment, ...variables }, maxBuffer: Infinity };
  return promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

/** Runs a tool's own server under Node while `use(origin)` lasts. Returns all that it printed. */
export async function whileServing(cwd, args, use) {
  const server = spawn(process.execPath, args, { cwd, env: environment });
  const ended = once(server, 'exit');
  let printed = '';
  try {
    const origin = await new Promise((resolve, reject) => {
      const hear = (text) => {
        const found = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec((printed += text));
        if (found) resolve(found[1]);
      };
      for (const stream of [server.stdout, server.stderr]) stream.on('data', hear);
      void ended.then(() => reject(new Error(`The server ended: ${printed}`)));
    });
    await use(origin);
  } finally {
    server.kill();
    await ended;
  }
  return printed;
}

/** Packs dist/ as it is, and returns the tarball's path. */
export async function pack() {
  const folder = temporaryFolder();
  const { stdout } = await run(root, ['npm', 'pack', '--ignore-scripts', '--pack-destination', folder]);
  return join(folder, stdout.trim().split('\n').at(-1));
}

/** Copies ./project and installs `source` there. Returns the folder. */
export async function install(source, { withBundlers = false, variables } = {}) {
  const folder = temporaryFolder();
  cpSync(join(root, 'tests/package/project'), folder, { recursive: true });
  if (!withBundlers) {
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
    rmSync(join(folder, 'package-lock.json'));
  }
  await run(folder, ['npm', 'install', '--include=dev', source], variables);
  return folder;
}
