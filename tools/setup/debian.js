// Installs Debian packages where that is possible without asking for a password.
import { capture, run, which } from './commands.js';

function rootPrefix() {
  if (process.getuid?.() === 0) return [];
  try {
    capture('sudo', ['-n', 'true']);
    return ['sudo', '-n'];
  } catch {
    return undefined;
  }
}

/** Returns false, having done nothing, on a system without apt or without the right to use it. */
export function aptInstall(packages) {
  const prefix = which('apt-get') && rootPrefix();
  if (!prefix) return false;
  console.error(`Installing ${packages.join(', ')} with apt`);
  const [command, ...args] = [...prefix, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq'];
  const options = { stdio: ['ignore', 2, 2] };
  run(command, [...args, 'update'], options);
  run(command, [...args, 'install', '-y', '--no-install-recommends', ...packages], options);
  return true;
}
