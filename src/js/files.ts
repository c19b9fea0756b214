// Writes files under Node.
import { ConvletError } from './errors.js';
import { isNode } from './platform.js';

/** Whenever the process dies, `path` holds the old file or the new one. */
export async function writeFileAtomically(path: string, contents: Uint8Array | string): Promise<void> {
  if (!isNode) {
    throw new ConvletError(
      'UNSUPPORTED',
      'Only Node can write to a path. In a browser, offer the bytes as a download.',
    );
  }
  // Pages need not download it.
  const { replaceFile } = await import('./replace-file.js');
  await replaceFile(path, contents).catch((cause: Error) => {
    throw new ConvletError('IO_ERROR', `Cannot write ${path}: ${cause.message}`, { cause });
  });
}
