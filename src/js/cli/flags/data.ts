// The flags that say how to read data, and the reading itself.
import { fileURLToPath } from 'node:url';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type DataPart, type LabelledData, listParts, readData, type ReadDataOptions } from '../../data/index.js';
import { count } from '../format.js';
import { note, showStatus } from '../terminal.js';
import { sizes } from './values.js';

export interface DataFlags extends Pick<
  ReadDataOptions,
  'part' | 'shape' | 'layout' | 'arrays' | 'labelColumn' | 'header' | 'encoding'
> {
  skipUnreadable?: boolean;
}

/** This file is bundled into dist/. */
const BUNDLED_SAMPLE = fileURLToPath(new URL('../data/fashion-mnist', import.meta.url));
const IMAGES_PER_STATUS = 50;

function arrayNames(text: string): string[] {
  const names = text.split(',');
  if (names.length === 2) return names;
  throw new InvalidArgumentError('It must be two names, as in x,y.');
}

const column = (text: string) => (/^-?\d+$/.test(text) ? Number(text) : text);

export function addDataFlags(command: Command): Command {
  return command
    .optionsGroup('Data:')
    .addOption(new Option('--part <name>', 'the part of the data to use').choices(['train', 'validation', 'test']))
    .option('--shape <HxWxC>', 'resize images, or fold rows of pixels, to this', sizes)
    .addOption(new Option('--layout <order>', 'where arrays and rows have their channels').choices(['nhwc', 'nchw']))
    .option('--arrays <inputs,targets>', 'the two arrays to read from an .npz', arrayNames)
    .option('--label-column <column>', 'its heading in a CSV, or its position from 0 (-1: last)', column)
    .option('--header', 'the CSV has a row of headings')
    .option('--no-header', 'the CSV has none')
    .option('--encoding <name>', 'of text and names in a zip that are not UTF-8')
    .option('--skip-unreadable', 'report images that cannot be read, and go on');
}

const orSample = (paths: readonly string[]) => (paths.length > 0 ? paths : [BUNDLED_SAMPLE]);

export function partsOf(paths: readonly string[], { encoding }: DataFlags): Promise<DataPart[]> {
  return listParts(orSample(paths), { encoding });
}

/** No paths mean the bundled sample. `chosen` takes the place of flags. */
export async function readWithFlags(
  paths: readonly string[],
  { part, shape, layout, arrays, labelColumn, header, encoding, skipUnreadable }: DataFlags,
  chosen: ReadDataOptions,
): Promise<LabelledData> {
  const onUnreadable = (name: string, { message }: Error) => note(`Skipped ${name}: ${message}`);
  const onProgress = (done: number, total: number) => {
    if (done % IMAGES_PER_STATUS === 0) showStatus(`Reading images: ${count(done)} of ${count(total)}`);
  };
  const options = { part, shape, layout, arrays, labelColumn, header, encoding, onProgress, ...chosen };
  try {
    return await readData(orSample(paths), skipUnreadable ? { ...options, onUnreadable } : options);
  } finally {
    showStatus('');
  }
}
