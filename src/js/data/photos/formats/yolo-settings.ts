// Ultralytics' data.yaml: the names of the classes, and where the photos of each part lie.
import { parse } from 'yaml';
import { FILLER_WORD } from '../../class-folders.js';
import { type Entry, fileName, splitPath } from '../../entry.js';
import { checkDistinct } from '../../labels.js';
import { invalidData, quote } from '../../messages.js';
import { partOfName } from '../../parts.js';
import type { DataPart } from '../../types.js';
import type { Draft, Source } from '../drafts.js';
import { type Fields, isFields, readText, toFields, toLabel, toList } from '../fields.js';
import { readList } from '../part-lists.js';
import { sharedStart } from '../photo-index.js';

export interface YoloSettings {
  from: Entry;
  /** By class number. */
  names: Map<string, string>;
  /** Whether key points follow each box. */
  hasKeyPoints?: boolean;
  /** The photos of the parts. */
  listed?: Draft[];
}

function parseYaml(name: string, text: string): unknown {
  try {
    // In this schema every value is text, so a class may be called "no" or "007". The parser limits aliases itself.
    return parse(text.replace(/\r\n?/g, '\n'), { schema: 'failsafe', logLevel: 'error' });
  } catch (cause) {
    throw invalidData(`${name} is no valid YAML: ${(cause as Error).message.split(/:?\n/)[0]}.`, cause);
  }
}

function namesOf({ names, nc }: Fields, file: string): Map<string, string> {
  const pairs = isFields(names) ? Object.entries(names) : [...toList(names, `"names" in ${file}`).entries()];
  const byNumber = new Map(
    pairs.map(([at, name]) => [String(at), toLabel(name, `The name of class ${at} in ${file}`)]),
  );
  checkDistinct([...byNumber.values()], file);
  if (typeof nc === 'string' && Number(nc) !== byNumber.size) {
    throw invalidData(`${file} has ${byNumber.size} names, but its "nc" is ${quote(nc)}.`);
  }
  return byNumber;
}

/** A path is often that of another computer, or starts with a ".." too many. So the longest end that fits counts. */
function filesAt(path: string[], files: readonly Entry[], from: Entry): Entry[] {
  const below = ({ path: own }: Entry) =>
    `/${own.slice(sharedStart(from.path.slice(0, -1), own)).join('/')}/`.toLowerCase();
  // Every part has a folder "images".
  const shortest = path.length > 1 && FILLER_WORD.test(path.at(-1)!.toLowerCase()) ? 2 : 1;
  for (let length = path.length; length >= shortest; length--) {
    const end = `/${path.slice(-length).join('/')}/`.toLowerCase();
    const inside = files.filter((file) => below(file).includes(end));
    const direct = inside.filter((file) => below(file).startsWith(end));
    if (inside.length > 0) return direct.length > 0 ? direct : inside;
  }
  return [];
}

async function photosAt(source: Source, place: string, part: DataPart, from: Entry): Promise<Draft[]> {
  const path = splitPath(place);
  if (!/\.txt$/i.test(place)) {
    return filesAt(path, source.photos.all, from).map((photo) => ({ name: photo.name, photo, part }));
  }
  const lists = source.others.filter((file) => fileName(file) === path.at(-1));
  const [list] = filesAt(path, lists, from);
  return list ? readList(source, list, part) : [];
}

export async function readYoloSettings(source: Source, from: Entry): Promise<YoloSettings> {
  const fields = toFields(parseYaml(from.name, await readText(from, source.options.encoding)), from.name);
  const listed: Draft[][] = [];
  for (const key of ['train', 'val', 'valid', 'validation', 'test']) {
    for (const place of [fields[key]].flat()) {
      if (typeof place === 'string') listed.push(await photosAt(source, place, partOfName(key)!, from));
    }
  }
  return { from, names: namesOf(fields, from.name), hasKeyPoints: 'kpt_shape' in fields, listed: listed.flat() };
}
