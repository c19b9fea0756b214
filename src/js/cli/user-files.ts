// The user's own files: reading small ones, and not overwriting any.
import { accessSync, constants, lstatSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileError } from '../blobs.js';
import { ConvletError } from '../index.js';
import { usageError } from './failure.js';

/** Also reads the UTF-16 that PowerShell's `>` writes. */
export function readText(path: string): string {
  let bytes;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    throw fileError(path, cause);
  }
  try {
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8', { fatal: true }).decode(
      bytes,
    );
  } catch (cause) {
    throw new ConvletError('INVALID_DATA', `${path} is not text in UTF-8. Save it in that encoding.`, { cause });
  }
}

/** Called before the work starts, so that none is lost to a mistyped path. `naming` tells how one is given. */
export function checkOutput(path: string, mayOverwrite: boolean, naming = 'with --output'): void {
  let existing;
  try {
    accessSync(dirname(resolve(path)), constants.W_OK);
    existing = lstatSync(path, { throwIfNoEntry: false });
  } catch (cause) {
    throw new ConvletError('IO_ERROR', `Cannot write ${path}: its folder is missing or read-only.`, { cause });
  }
  if (existing?.isDirectory() || /[/\\]$/.test(path)) throw usageError(`${path} is a folder. Name a file ${naming}.`);
  if (existing && !existing.isFile() && !existing.isSymbolicLink()) throw usageError(`${path} is no ordinary file.`);
  if (existing && !mayOverwrite) {
    throw usageError(`${path} exists. Name another file ${naming}, or overwrite it with --force.`);
  }
}
