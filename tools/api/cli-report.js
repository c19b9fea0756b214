// Reports the command line's commands and flags, as its own help gives them.
import { capture } from '../setup/commands.js';

function helpTexts(script, words) {
  const help = capture(process.execPath, [script, ...words, '--help']);
  const listed = /^Commands:\n((?: {2}.*\n)+)/m.exec(help)?.[1] ?? '';
  const commands = [...listed.matchAll(/^ {2}([\w-]+)/gm)].map(([, name]) => name).filter((name) => name !== 'help');
  return [help, ...commands.flatMap((name) => helpTexts(script, [...words, name]))];
}

/** `bin` is the field of package.json. Returns a list of [file name, text]. */
export function cliReports(bin = {}) {
  return Object.entries(bin).map(([name, script]) => [
    `${name}-cli.txt`,
    helpTexts(script, []).join(`\n${'-'.repeat(80)}\n\n`),
  ]);
}
