// Replaces a file in one step, under Node: writes a partial file beside it, and renames that.
import { fileSystem, importUnderNode } from './node.js';

/** What Windows answers while a virus scanner, an indexer or a sync program has a file open. */
const LOCKED = ['EPERM', 'EACCES', 'EBUSY'];
/** About 30 seconds in all. */
const RETRY_WAITS_MS = [20, 50, 100, 200, 500, ...Array<number>(29).fill(1000)];

/** After the file's name: the id of the writing process, if the name has it, and a random word. */
const PARTIAL_SUFFIX = /^\.(?:(\d+)-[a-z0-9]+|[a-z0-9]{9,13})\.partial$/;
/** The workers and the copies of the package in one process share its id, and it may be a dead one's in a container. */
const processStart = () => Date.now() - 1000 * process.uptime();

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? '';

function isRunning(processId: number): boolean {
  try {
    return process.kill(processId, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Removes the partial files of `path` whose writers were killed. */
async function removeAbandoned(path: string): Promise<void> {
  const { readdir, rm, stat } = await fileSystem();
  const { basename, dirname, join } = await importUnderNode<typeof import('node:path')>('node:path');
  const [folder, own] = [dirname(path), basename(path)];
  for (const name of await readdir(folder)) {
    const match = name.startsWith(own) && PARTIAL_SUFFIX.exec(name.slice(own.length));
    if (!match) continue;
    const [partial, writer] = [join(folder, name), Number(match[1] ?? process.pid)];
    const isAbandoned = writer === process.pid ? (await stat(partial)).mtimeMs < processStart() : !isRunning(writer);
    if (isAbandoned) await rm(partial, { force: true });
  }
}

async function renameWhenUnlocked(from: string, to: string): Promise<void> {
  const { rename } = await fileSystem();
  for (let tries = 0; ; tries++) {
    try {
      return await rename(from, to);
    } catch (cause) {
      if (!LOCKED.includes(codeOf(cause))) throw cause;
      if (tries === RETRY_WAITS_MS.length) {
        throw new Error(`it is read-only, or another program keeps it locked (${codeOf(cause)}).`, { cause });
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_WAITS_MS[tries]));
    }
  }
}

export async function replaceFile(path: string, contents: Uint8Array | string): Promise<void> {
  const { open, rm } = await fileSystem();
  // First, since they may be what fills the disk. One that cannot be removed does not hinder the writing.
  await removeAbandoned(path).catch(() => undefined);
  const partial = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}.partial`;
  try {
    const file = await open(partial, 'wx');
    try {
      await file.writeFile(contents);
      await file.sync();
    } finally {
      await file.close();
    }
    await renameWhenUnlocked(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw error;
  }
}
