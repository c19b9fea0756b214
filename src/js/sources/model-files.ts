// Finds a model's main file in any source, and reads the files beside it.
import { describeStrayText, fileError, localPath, nameOfLocation, readBlob, readLocalFile } from '../blobs.js';
import { describe, refuse } from '../checks/check.js';
import { mayPass } from '../download.js';
import type { ExternalData } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import { fileSystem, importUnderNode } from '../node.js';
import { isBlob, isBytes, isFile, isLocation, viewBytes } from '../realms.js';
import type { ModelSource, SourceOptions } from '../types.js';

export interface ModelFiles {
  /** For messages. Bytes and plain Blobs have none. */
  name?: string;
  bytes: Uint8Array;
  /** Reads a file that the model names. The path cannot leave the model's folder. */
  beside(path: string): Promise<Uint8Array>;
  /** For a file that need not be there. From a server, a failure that may pass does not count as its absence. */
  besideIfAny(path: string): Promise<Uint8Array | undefined>;
  /** The same in the folder above. Set if the model's folder is named `onnx`, as on Hugging Face. */
  aboveIfAny?(name: string): Promise<Uint8Array | undefined>;
  /** Whether looking for a file takes a request. */
  isRemote?: boolean;
}

/** A file of a selection or a zip. */
export interface ListedFile {
  size: number;
  read(): Promise<Uint8Array>;
}

/** The engine's memory is 32-bit, and holds a file beside the weights that it is read into. */
const MAX_FILE_BYTES = 2 ** 30;

export function requireSize(size: number, name = 'The model'): void {
  if (size <= MAX_FILE_BYTES) return;
  throw new ConvletError('LIMIT_EXCEEDED', `${name} has ${size} bytes, and the limit is ${MAX_FILE_BYTES}.`);
}

function refuseStrayText(bytes: Uint8Array, name = 'The model file'): Uint8Array {
  const problem = describeStrayText(bytes);
  if (problem) throw new ConvletError('INVALID_MODEL', `${name} ${problem}.`);
  return bytes;
}

function listed(blob: Blob, name = 'the model'): ListedFile {
  const unreadable = (cause: unknown) => {
    throw new ConvletError('IO_ERROR', `Cannot read ${name}: it may have been moved or changed.`, { cause });
  };
  return { size: blob.size, read: async () => new Uint8Array(await blob.arrayBuffer().catch(unreadable)) };
}

async function contentsOf(file: ListedFile, name?: string): Promise<Uint8Array> {
  requireSize(file.size, name);
  return refuseStrayText(await file.read(), name);
}

const bytesOf = (blob: Blob, name?: string): Promise<Uint8Array> => contentsOf(listed(blob, name), name);

function outsideFolder(path: string): ConvletError {
  return new ConvletError(
    'INVALID_MODEL',
    `The model names the file ${describe(path)}, which is not inside its folder. Only paths that are can be read.`,
  );
}

/** The folders and the file name in a path that a model gives. */
function partsOf(path: string): string[] {
  const parts = path.split(/[/\\]/).filter((part) => part !== '.');
  if (parts.length === 0 || parts.some((part) => /^(\.\.)?$|[:\0\p{Surrogate}]/u.test(part))) throw outsideFolder(path);
  return parts;
}

/** What a folder's or a selection's model may be called, best first, and what a place without one lacks. */
export interface MainNames {
  patterns: RegExp[];
  lacking: string;
}

const MODEL_NAMES: MainNames = {
  patterns: [/(^|\/)model\.json$|\.onnx$/i, /\.tflite$/i, /(?<!config|metadata)\.json$/i],
  lacking: 'no .onnx file, no .tflite file and no model.json',
};

/** On Hugging Face a model has its settings at the top, and this file among its quantised variants. */
const HUB_MODEL = /(^|\/)onnx\/model\.onnx$/;
const IN_HUB_FOLDER = /(?<=^|\/)onnx\/[^/]*$/;

/** Picks the model among the paths of a folder's or a selection's files. */
function mainFile(paths: string[], place: string, { patterns, lacking }: MainNames): string {
  const matches = patterns.map((name) => paths.filter((path) => name.test(path)));
  const found = matches.find(({ length }) => length > 0) ?? [];
  const preferred = found.every((path) => IN_HUB_FOLDER.test(path)) ? found.filter((path) => HUB_MODEL.test(path)) : [];
  if (found.length === 1 || preferred.length === 1) return preferred[0] ?? found[0];
  const problem = found.length === 0 ? lacking : `several models, ${describe(found.sort())}`;
  throw new ConvletError('INVALID_MODEL', `${place} holds ${problem}. Give one model file.`);
}

function alone(bytes: Uint8Array, name?: string): ModelFiles {
  const beside = (path: string) => {
    const mend = 'Give a path or URL, or all of its files together as a list of Files';
    return Promise.reject(new ConvletError('IO_ERROR', `The model keeps weights in ${describe(path)}. ${mend}.`));
  };
  return { name, bytes, beside, besideIfAny: async () => undefined };
}

/** `name` is the path of the main file, and `mend` ends the message for a missing one. */
async function fromListed(byPath: Map<string, ListedFile>, name: string, mend: string): Promise<ModelFiles> {
  const folder = name.slice(0, name.lastIndexOf('/') + 1);
  async function besideIfAny(path: string): Promise<Uint8Array | undefined> {
    const parts = partsOf(path);
    // Files that were picked one by one have lost their folders.
    const file = byPath.get(folder + parts.join('/')) ?? byPath.get(parts.at(-1)!);
    return file && contentsOf(file, parts.at(-1));
  }
  async function beside(path: string): Promise<Uint8Array> {
    const bytes = await besideIfAny(path);
    if (bytes) return bytes;
    throw new ConvletError('IO_ERROR', `The model keeps weights in ${describe(path)}. ${mend}.`);
  }
  async function above(path: string): Promise<Uint8Array | undefined> {
    const file = byPath.get(name.replace(IN_HUB_FOLDER, path));
    return file && contentsOf(file, path);
  }
  const aboveIfAny = IN_HUB_FOLDER.test(name) ? above : undefined;
  return { name, bytes: await contentsOf(byPath.get(name)!, name), beside, besideIfAny, aboveIfAny };
}

function fromFiles(files: File[], names: MainNames): Promise<ModelFiles> {
  const byPath = new Map(files.map((file) => [file.webkitRelativePath || file.name, listed(file, file.name)]));
  const name = files.length === 1 ? [...byPath.keys()][0] : mainFile([...byPath.keys()], 'The list of files', names);
  return fromListed(byPath, name, 'Add that file to the list');
}

export async function readLocation(location: string | URL, { signal, onProgress }: SourceOptions): Promise<Uint8Array> {
  signal?.throwIfAborted();
  const file = nameOfLocation(location);
  const onBytes = (loaded: number, total: number | null): void => {
    requireSize(total ?? loaded, file);
    onProgress?.({ file, loaded, total });
  };
  const path = localPath(location);
  // Going through a Blob would copy a local file twice.
  if (path !== undefined) return refuseStrayText(await readLocalFile(path, onBytes), file);
  return bytesOf(await readBlob(location, signal, onBytes), file);
}

async function fromPath(location: string | URL, options: SourceOptions, names: MainNames): Promise<ModelFiles> {
  const [{ readdir, realpath, stat }, { basename, dirname, isAbsolute, join, relative, resolve }, { fileURLToPath }] =
    await Promise.all([
      fileSystem(),
      importUnderNode<typeof import('node:path')>('node:path'),
      importUnderNode<typeof import('node:url')>('node:url'),
    ]);
  const unreadable = (path: string) => (cause: unknown) => Promise.reject(fileError(path, cause));
  async function read(path: string): Promise<Uint8Array> {
    const facts = await stat(path).catch(unreadable(path));
    requireSize(facts.size, path);
    return readLocation(path, options);
  }

  let name = typeof location === 'string' ? location : fileURLToPath(location);
  if ((await stat(name).catch(unreadable(name))).isDirectory()) {
    const top = await readdir(name).catch(unreadable(name));
    // The last of the patterns takes almost any JSON file.
    const hasModel = names.patterns.slice(0, -1).some((pattern) => top.some((path) => pattern.test(path)));
    const nested = hasModel ? [] : await readdir(join(name, 'onnx')).catch(() => []);
    name = join(name, mainFile([...top, ...nested.map((path) => `onnx/${path}`)], `The folder ${name}`, names));
  }
  async function beside(path: string): Promise<Uint8Array> {
    const file = join(dirname(name), ...partsOf(path));
    // A link may lead to where the model file itself is linked to, as in a download cache, but nowhere else.
    const [target, ...homes] = await Promise.all([
      realpath(file).catch(unreadable(file)),
      realpath(dirname(name)),
      realpath(name).then(dirname),
    ]);
    const leaves = (home: string) =>
      /^\.\.([/\\]|$)/.test(relative(home, target)) || isAbsolute(relative(home, target));
    if (homes.every(leaves)) throw outsideFolder(path);
    return read(file);
  }
  const exists = async (file: string) => (await stat(file).catch(() => null))?.isFile();
  const besideIfAny = async (path: string) =>
    (await exists(join(dirname(name), ...partsOf(path)))) ? beside(path) : undefined;
  async function above(path: string): Promise<Uint8Array | undefined> {
    const file = join(dirname(name), '..', path);
    return (await exists(file)) ? read(file) : undefined;
  }
  const aboveIfAny = basename(resolve(dirname(name))) === 'onnx' ? above : undefined;
  return { name, bytes: await read(name), beside, besideIfAny, aboveIfAny };
}

/** To go on without a file that the server failed to send would lose its contents silently. */
function unlessItMayExist(error: unknown): undefined {
  if (error instanceof ConvletError && error.code === 'IO_ERROR' && !mayPass(error)) return undefined;
  throw error;
}

async function fromUrl(location: string | URL, options: SourceOptions): Promise<ModelFiles> {
  const name = nameOfLocation(location);
  const bytes = await readLocation(location, options);
  const url = new URL(String(location), globalThis.document?.baseURI ?? globalThis.location?.href);
  if (url.protocol === 'data:' || url.protocol === 'blob:') return alone(bytes, name);
  // The query goes along, since it often holds a version or an access token.
  const beside = async (path: string) =>
    readLocation(new URL(partsOf(path).map(encodeURIComponent).join('/') + url.search, url), options);
  const besideIfAny = (path: string) => beside(path).catch(unlessItMayExist);
  const above = (path: string) =>
    readLocation(new URL(`../${path}${url.search}`, url), options).catch(unlessItMayExist);
  return {
    name,
    bytes,
    beside,
    besideIfAny,
    aboveIfAny: IN_HUB_FOLDER.test(url.pathname) ? above : undefined,
    isRemote: true,
  };
}

/** A server cannot list a folder. Teachable Machine shares a model by such an address, and model.json lies in it. */
function fromUrlOrFolder(location: string | URL, options: SourceOptions): Promise<ModelFiles> {
  return fromUrl(location, options).catch((error: unknown) => {
    const inside = String(location).replace(/^([^?#]*\/)(?=[?#]|$)/, '$1model.json');
    if (inside === String(location) || !(error instanceof ConvletError) || error.code !== 'IO_ERROR') throw error;
    return fromUrl(inside, options).catch(() => Promise.reject(error));
  });
}

async function fromSource(
  source: ModelSource,
  options: SourceOptions,
  call: string,
  names: MainNames,
): Promise<ModelFiles> {
  if (isLocation(source)) {
    const path = localPath(source);
    return path === undefined ? fromUrlOrFolder(source, options) : fromPath(path, options, names);
  }
  if (isBytes(source)) {
    requireSize(source.byteLength);
    return alone(refuseStrayText(viewBytes(source)));
  }
  if (isBlob(source)) {
    const { name } = source as Partial<File>;
    return alone(await bytesOf(source, name), name);
  }
  const files = typeof source === 'object' && source !== null ? Array.from(source) : [];
  if (files.length > 0 && files.every(isFile)) return fromFiles(files, names);
  return refuse(`${call}: the source`, 'bytes, a Blob, a URL, a path or a list of Files', source);
}

export async function readModelFiles(
  source: ModelSource,
  options: SourceOptions,
  call: string,
  names = MODEL_NAMES,
): Promise<ModelFiles> {
  options.signal?.throwIfAborted();
  const files = await fromSource(source, options, call, names);
  if (String.fromCharCode(...files.bytes.subarray(0, 4)) !== 'PK\x03\x04') return files;
  const zip = files.name ?? 'The zip';
  const byPath = await (await import('./zip.js')).filesInZip(files.bytes, zip, options.signal);
  const inner = await fromListed(byPath, mainFile([...byPath.keys()], zip, names), 'The zip lacks that file');
  return { ...inner, name: files.name ? `${files.name}/${inner.name}` : inner.name };
}

/** No ONNX file starts with "{": that byte would open a protobuf group, which the format does not use. */
export const isJson = ({ bytes }: ModelFiles): boolean =>
  /^\s*\{/.test(new TextDecoder().decode(bytes.subarray(0, 64)));

/** The files that hold an ONNX model's external data, as the engine takes them. */
export async function readExternalData(files: ModelFiles, paths: string[]): Promise<ExternalData> {
  const external: ExternalData = [];
  let size = 0;
  for (const path of paths) {
    const bytes = await files.beside(path);
    requireSize((size += bytes.length), `The external data up to ${describe(path)}`);
    external.push([path, bytes]);
  }
  return external;
}

/** Puts the file's name before an error's message. */
export function namingFile({ name }: ModelFiles, error: unknown): unknown {
  if (name === undefined || !(error instanceof ConvletError) || error.message.includes(name)) return error;
  return new ConvletError(error.code, `${name}: ${error.message}`, { cause: error.cause });
}
