// The flags that say how to read data, and the reading itself.
import { fileURLToPath } from 'node:url';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type DataPart, type LabelledData, listParts, readData, type ReadDataOptions } from '../../data/index.js';
import type { PhotoReadingOptions } from '../../tasks/index.js';
import { count } from '../format.js';
import { note, showStatus } from '../terminal.js';
import { sizes } from './values.js';

export interface DataFlags extends Pick<
  ReadDataOptions,
  | 'part'
  | 'shape'
  | 'layout'
  | 'arrays'
  | 'labelColumn'
  | 'header'
  | 'encoding'
  | 'inputKind'
  | 'targetKind'
  | 'twinLabels'
> {
  skipUnreadable?: boolean;
  checkScale?: boolean;
}

/** This file is bundled into dist/. */
const BUNDLED_SAMPLE = fileURLToPath(new URL('../data/fashion-mnist', import.meta.url));
const IMAGES_PER_STATUS = 50;

function arrayNames(text: string): string[] {
  const names = text.split(',');
  if (names.length === 2) return names;
  throw new InvalidArgumentError('It must be two names, as in x,y.');
}

function anotherColumn(text: string, earlier: DataFlags['labelColumn']): DataFlags['labelColumn'] {
  const column = /^-?\d+$/.test(text) ? Number(text) : text;
  return earlier === undefined ? column : [earlier, column].flat();
}

export function addDataFlags(command: Command): Command {
  return command
    .optionsGroup('Data:')
    .addOption(new Option('--part <name>', 'the part of the data to use').choices(['train', 'validation', 'test']))
    .option('--shape <HxWxC>', 'resize images, or fold rows of pixels, to this', sizes)
    .addOption(new Option('--layout <order>', 'where arrays and rows have their channels').choices(['nhwc', 'nchw']))
    .option('--arrays <inputs,targets>', 'the two arrays to read from an .npz', arrayNames)
    .option(
      '--label-column <column>',
      'its heading in a CSV, or its position from 0 (-1: last); may be repeated',
      anotherColumn,
    )
    .option('--header', 'the CSV has a row of headings')
    .option('--no-header', 'the CSV has none')
    .option('--encoding <name>', 'of text and names in a zip that are not UTF-8')
    .addOption(
      new Option('--input-kind <kind>', 'what the numbers in arrays and rows are').choices(['pixels', 'values']),
    )
    .addOption(
      new Option('--target-kind <kind>', 'what the targets are').choices(['classes', 'tags', 'values', 'pixels']),
    )
    .addOption(new Option('--twin-labels <choice>', 'for labels such as cat and CAT').choices(['keep', 'merge']))
    .option('--no-check-scale', "take floats whose scale is far from that of the model's training data")
    .option('--skip-unreadable', 'report images that cannot be read, and go on');
}

export const noteSkipped = (name: string, { message }: Error): void => note(`Skipped ${name}: ${message}`);

const orSample = (paths: readonly string[]) => (paths.length > 0 ? paths : [BUNDLED_SAMPLE]);

export function partsOf(paths: readonly string[], { encoding }: DataFlags): Promise<DataPart[]> {
  return listParts(orSample(paths), { encoding });
}

/** For the calls that list photos. */
export function photoReadingOf({ labelColumn, twinLabels, encoding, skipUnreadable }: DataFlags): PhotoReadingOptions {
  return { labelColumn, twinLabels, encoding, onUnreadable: skipUnreadable ? noteSkipped : undefined };
}

/** No paths mean the bundled sample. `chosen` takes the place of flags. */
export async function readWithFlags(
  paths: readonly string[],
  flags: DataFlags,
  chosen: ReadDataOptions,
): Promise<LabelledData> {
  const onProgress = (done: number, total: number) => {
    if (done % IMAGES_PER_STATUS === 0) showStatus(`Reading images: ${count(done)} of ${count(total)}`);
  };
  const { part, shape, layout, arrays, labelColumn, header, encoding, inputKind, targetKind, twinLabels } = flags;
  const stated = { part, shape, layout, arrays, labelColumn, header, encoding, inputKind, targetKind, twinLabels };
  const options = { ...stated, onProgress, ...chosen };
  try {
    return await readData(orSample(paths), flags.skipUnreadable ? { ...options, onUnreadable: noteSkipped } : options);
  } finally {
    showStatus('');
  }
}
