// Reads what is stored beside a TFLite graph: the metadata's own FlatBuffer, and the files in a zip at the very end.
import { describe } from '../checks/check.js';
import { ConvletError } from '../errors.js';
import { Table } from './table.js';

const MAX_PACKED_FILE_BYTES = 2 ** 22;
/** The record that ends a zip without a comment. */
const ZIP_END = { bytes: 22, signature: 'PK\x05\x06' };

/** The slots of the model's own texts. */
const TEXTS = { name: 0, description: 1, version: 2, author: 4, license: 5 };
const NORMALIZATION_UNIT = 1;
/** The types of the files that name the positions of an axis, and the values of a tensor. */
const LABEL_FILES = [2, 3];

/** A real value is `(pixel - mean) / std`. */
export interface Normalization {
  mean: number[];
  std: number[];
}

export interface Metadata {
  texts: Record<string, string>;
  /** Of the first input. */
  normalization?: Normalization;
  /** For each output, the name of its first file of labels. Further ones are translations. */
  labelFiles: (string | undefined)[];
}

export function readMetadata(bytes: Uint8Array | undefined): Metadata {
  if (!bytes?.length) return { texts: {}, labelFiles: [] };
  const model = Table.root(bytes);
  const texts = Object.entries(TEXTS).map(([key, slot]) => [key, model.text(slot)] as const);
  const graph = model.tables(3).at(0);
  const units = graph?.tables(2).at(0)?.tables(4);
  const options = units?.find((unit) => unit.byte(0) === NORMALIZATION_UNIT)?.table(1);
  const labelFileOf = (output: Table) => output.tables(6).find((file) => LABEL_FILES.includes(file.byte(2)));
  return {
    texts: Object.fromEntries(texts.filter(([, text]) => text)),
    normalization: options && { mean: options.floats(0), std: options.floats(1) },
    labelFiles: graph?.tables(3).map((output) => labelFileOf(output)?.text(0)) ?? [],
  };
}

/** Gives the text of a packed file, or undefined if there is none of that name. */
export type PackedFiles = (name: string | undefined) => Promise<string | undefined>;

export async function openPackedFiles(file: Uint8Array, signal?: AbortSignal): Promise<PackedFiles> {
  const end = file.subarray(-ZIP_END.bytes, ZIP_END.signature.length - ZIP_END.bytes);
  if (String.fromCharCode(...end) !== ZIP_END.signature) return async () => undefined;
  const files = await (await import('../sources/zip.js')).filesInZip(file, "The TFLite file's metadata", signal);
  return async (name) => {
    const packed = name === undefined ? undefined : files.get(name);
    if (!packed || packed.size <= MAX_PACKED_FILE_BYTES) return packed && new TextDecoder().decode(await packed.read());
    const sizes = `${packed.size} bytes, and the limit is ${MAX_PACKED_FILE_BYTES}`;
    throw new ConvletError('LIMIT_EXCEEDED', `The metadata's file ${describe(name)} has ${sizes}.`);
  };
}
