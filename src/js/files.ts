// Writes files under Node.
import { ConvletError } from './errors.js';
import { fileSystem } from './node.js';
import { isNode } from './platform.js';

/** Whenever the process dies, `path` holds the old file or the new one. */
export async function writeFileAtomically(path: string, contents: Uint8Array | string): Promise<void> {
  if (!isNode)
    throw new ConvletError(
      'UNSUPPORTED',
      'Only Node can write to a path. In a browser, offer the bytes as a download.',
    );
  const { open, rename, rm } = await fileSystem();
  const partial = `${path}.${Math.random().toString(36).slice(2)}.partial`;
  try {
    const file = await open(partial, 'wx');
    try {
      await file.writeFile(contents);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(partial, path);
  } catch (cause) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw new ConvletError('IO_ERROR', `Cannot write ${path}: ${(cause as Error).message}`, { cause });
  }
}
