// Reads the names of the masks' classes: CVAT's labelmap.txt, Roboflow's _classes.csv, CamVid's class_dict.csv, or a
// list with a name on each line.
import { readRows } from '../../csv-rows.js';
import { type Entry, fileName } from '../../entry.js';
import { checkDistinct, isIndex, parseLabelFile } from '../../labels.js';
import { invalidData, quote } from '../../messages.js';
import type { Source } from '../drafts.js';
import { linesOf, readOpening, readText, readTextBytes, toLabel } from '../fields.js';

export interface MaskName {
  label: string;
  number: number;
  /** As 0xRRGGBB. */
  colour?: number;
}

export interface MaskNames {
  file: string;
  names: MaskName[];
  /** Whether the numbers are only the places in a list, which may or may not start with the background. */
  isList: boolean;
}

const LABEL_MAP = /^label_?map\.txt$/i;
const TABLE = /^(_classes|class_dict\w*)\.csv$/i;
const LIST = /^(classes|labels|class_names)\.txt$/i;

function colourOf(cells: string[], where: string): number {
  const isByte = (cell: string) => isIndex(cell) && Number(cell) < 256;
  if (cells.length === 3 && cells.every(isByte)) return cells.reduce((colour, cell) => 256 * colour + Number(cell), 0);
  throw invalidData(`${where} has ${quote(cells.join())} where red, green and blue from 0 to 255 belong.`);
}

/** Each line reads name:red,green,blue:parts:actions. */
function ofLabelMap(name: string, text: string): MaskName[] {
  const lines = [...linesOf(text).entries()].filter(([, line]) => /^[^#]/.test(line));
  return lines.map(([at, line], number) => {
    const [label, colour = ''] = line.split(':');
    const where = `${name}, line ${at + 1},`;
    if (!line.includes(':')) throw invalidData(`${where} has ${quote(line)}, and not name:red,green,blue::.`);
    const cells = colour.split(',').map((cell) => cell.trim());
    return {
      label: toLabel(label, `The name in ${where}`),
      number,
      colour: colour ? colourOf(cells, where) : undefined,
    };
  });
}

/** Each row has a number and a name, or a name and a colour. */
async function ofTable({ options: { encoding }, pace }: Source, file: Entry): Promise<MaskName[]> {
  const delimiter = /[,;\t]/.exec(await readOpening(file))?.[0] ?? ',';
  const names: MaskName[] = [];
  for await (const { line, cells } of readRows(file.name, await readTextBytes(file), { delimiter, encoding }, pace)) {
    const where = `${file.name}, line ${line},`;
    if (names.length === 0 && !cells.some(isIndex)) continue;
    if (cells.length === 2 && isIndex(cells[0]))
      names.push({ label: toLabel(cells[1], where), number: Number(cells[0]) });
    else
      names.push({ label: toLabel(cells[0], where), number: names.length, colour: colourOf(cells.slice(1, 4), where) });
  }
  return names;
}

async function readNames(source: Source, file: Entry): Promise<MaskNames> {
  const { encoding } = source.options;
  if (TABLE.test(fileName(file))) return { file: file.name, names: await ofTable(source, file), isList: false };
  const text = LABEL_MAP.test(fileName(file)) ? await readText(file, encoding) : '';
  if (text.includes(':')) return { file: file.name, names: ofLabelMap(file.name, text), isList: false };
  // LabelMe's list opens with a class that has no number.
  const labels = parseLabelFile(file.name, await readTextBytes(file), encoding).filter(
    (label) => label !== '__ignore__',
  );
  return { file: file.name, names: labels.map((label, number) => ({ label, number })), isList: true };
}

/** Each part may have a copy of the file. They must agree. */
export async function readMaskNames(source: Source): Promise<MaskNames | undefined> {
  const byKind = [LABEL_MAP, TABLE, LIST].map((kind) => source.others.filter((file) => kind.test(fileName(file))));
  let first: MaskNames | undefined;
  for (const file of byKind.find((files) => files.length > 0) ?? []) {
    const own = await readNames(source, file);
    checkDistinct(
      own.names.map(({ label }) => label),
      file.name,
    );
    first ??= own;
    if (JSON.stringify(own.names) === JSON.stringify(first.names)) continue;
    throw invalidData(`${first.file} and ${own.file} name different classes. Make them the same.`);
  }
  return first?.names.length ? first : undefined;
}
