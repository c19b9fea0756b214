// The user's own files: reading small ones, and not overwriting any.
import { accessSync, constants, lstatSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ConvletError } from '../index.js';
import { usageError } from './failure.js';

/** Also reads the UTF-16 that PowerShell's `>` writes. */
export function readText(path: string): string {
  try {
    const bytes = readFileSync(path);
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  } catch (cause) {
    throw new ConvletError('IO_ERROR', `Cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** Called before the work starts, so that none is lost to a mistyped path. */
export function checkOutput(path: string, mayOverwrite: boolean): void {
  let existing;
  try {
    accessSync(dirname(resolve(path)), constants.W_OK);
    existing = lstatSync(path, { throwIfNoEntry: false });
  } catch (cause) {
    throw new ConvletError('IO_ERROR', `Cannot write ${path}: its folder is missing or read-only.`, { cause });
  }
  if (existing?.isDirectory() || /[/\\]$/.test(path))
    throw usageError(`${path} is a folder. Give --output a file's name.`);
  if (existing && !existing.isFile() && !existing.isSymbolicLink()) throw usageError(`${path} is no ordinary file.`);
  if (existing && !mayOverwrite) {
    throw usageError(`${path} exists. Name another file with --output, or overwrite it with --force.`);
  }
}
