// Turns the dictionary that Ultralytics packs into a TFLite file into the metadata that its ONNX files have.
import type { PackedFiles } from './metadata.js';

/** The first two hold JSON, and the older ones a Python literal. */
const FILE_NAMES = ['metadata.json', 'TFLITE_ULTRALYTICS_METADATA.json', 'temp_meta.txt', 'meta.txt'];
const KEYS =
  /^(description|author|date|version|license|stride|task|batch|imgsz|names|kpt_shape|end2end|args|channels)$/;

/** A string need not be closed, so that no text is searched twice. */
const STRING = /'[^'\\]*(?:\\.[^'\\]*)*'?|"[^"\\]*(?:\\.[^"\\]*)*"?/.source;
const STRINGS_AND_MARKS = new RegExp(`${STRING}|[{}[\\](),:]`, 'gs');
const INDICES_STRINGS_AND_SPACE = new RegExp(`"(\\d+)":|${STRING}|\\s+`, 'gs');

/** A string loses its quotes. A list or dictionary loses its white space, and the quotes that JSON puts around indices. */
function asInOnnx(literal: string): string {
  if (/^['"]/.test(literal)) return literal.slice(1, -1);
  return literal.replace(INDICES_STRINGS_AND_SPACE, (token, index?: string) => (index ? `${index}:` : token.trim()));
}

/** The text of each value, by its key. */
function entriesOf(dictionary: string): [string, string][] {
  const entries: [string, string][] = [];
  let [depth, start, key] = [0, 0, ''];
  for (const { 0: token, index } of dictionary.matchAll(STRINGS_AND_MARKS)) {
    if (depth === 1 && ':,}'.includes(token)) {
      const text = asInOnnx(dictionary.slice(start, index).trim());
      if (token === ':') key = text;
      else if (text) entries.push([key, text]);
    }
    if ('{[('.includes(token)) depth++;
    if (depth === 1 && '{:,'.includes(token)) start = index + 1;
    if ('}])'.includes(token)) depth--;
  }
  return entries;
}

/** Empty if the file is not theirs. */
export async function readUltralyticsNotes(packed: PackedFiles): Promise<Record<string, string>> {
  for (const name of FILE_NAMES) {
    const notes = Object.fromEntries(entriesOf((await packed(name)) ?? '').filter(([key]) => KEYS.test(key)));
    if (notes.names && notes.stride) return notes;
  }
  return {};
}
