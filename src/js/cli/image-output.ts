// Where a command's resulting image goes, and the writing of it.
import { extname, parse } from 'node:path';
import type { Command } from 'commander';
import { writeFileAtomically } from '../files.js';
import { loadSharp } from '../images/sharp.js';
import { ConvletError, type Pixels } from '../index.js';
import { usageError } from './failure.js';
import { print, printJson, showStatus } from './terminal.js';
import { checkOutput } from './user-files.js';

export interface OutputFlags {
  output?: string;
  force?: boolean;
  json?: boolean;
}

const FORMATS = new Map<string, 'png' | 'jpeg' | 'webp'>([
  ['.png', 'png'],
  ['.jpg', 'jpeg'],
  ['.jpeg', 'jpeg'],
  ['.webp', 'webp'],
]);
const LOSSY_QUALITY = 92;

export function addOutputFlags(command: Command, suffix: string): Command {
  return command
    .option('-o, --output <file>', `a .png, .webp or .jpg (default: NAME-${suffix}.png in this folder)`)
    .option('--force', 'overwrite the output file');
}

/** Called before the work starts. */
export function chooseOutput(image: string, suffix: string, { output, force = false }: OutputFlags): string {
  const path = output ?? `${parse(image).name}-${suffix}.png`;
  checkOutput(path, force);
  if (!FORMATS.has(extname(path).toLowerCase())) throw usageError(`${path} must end in .png, .webp or .jpg.`);
  return path;
}

/** JPEG has no transparency, so there the image is put over white. */
export async function saveImage({ data, width, height }: Pixels, path: string): Promise<void> {
  const format = FORMATS.get(extname(path).toLowerCase())!;
  const image = (await loadSharp())(data, { raw: { width, height, channels: 4 }, limitInputPixels: false });
  const bytes = await (format === 'jpeg' ? image.flatten({ background: 'white' }) : image)
    .toFormat(format, format === 'png' ? {} : { quality: LOSSY_QUALITY })
    .toBuffer()
    .catch((cause: Error) => {
      throw new ConvletError('IO_ERROR', `Cannot write ${path}: ${cause.message}. Try a .png.`, { cause });
    });
  await writeFileAtomically(path, bytes);
}

export async function writeImage(pixels: Pixels, path: string, { json }: OutputFlags): Promise<void> {
  const { width, height } = pixels;
  await saveImage(pixels, path);
  showStatus('');
  if (json) printJson({ output: path, width, height });
  else print(`Wrote ${path} (${width}x${height}).`);
}
