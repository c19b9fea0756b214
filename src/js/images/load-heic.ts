// Loads the HEIC decoder, which is larger than the engine, when the first such file arrives.
import { ConvletError } from '../errors.js';
import { fileSystem } from '../node.js';
import { isNode } from '../platform.js';
import type { Colours } from './colours.js';
import type * as Heic from './heic/index.js';
import type { LibheifFactory } from './heic/libheif.js';

/** Only the caller's thread knows where a bundler has put these files. */
export interface HeicAddresses {
  /** The bundle of `heic/`. */
  decoder: string;
  libheifScript: string;
  libheifBinary: string;
}

type HeicDecoder = (file: Uint8Array, colours: Colours, maxPixels: number) => Heic.HeicPicture;

const importScript = <Module>(address: string) =>
  import(/* webpackIgnore: true */ /* @vite-ignore */ address) as Promise<Module>;

async function compile(address: string): Promise<WebAssembly.Module> {
  const isFile = isNode && address.startsWith('file:');
  return WebAssembly.compile(
    isFile ? await (await fileSystem()).readFile(new URL(address)) : await (await fetch(address)).arrayBuffer(),
  );
}

function loadPart<Part>(address: string, load: (address: string) => Promise<Part>): Promise<Part> {
  return load(address).catch((cause: Error) => {
    // No IO_ERROR, which the readers of folders would blame on the photo.
    throw new ConvletError('UNSUPPORTED', `Reading HEIC needs ${address}, which did not load (${cause.message}).`, {
      cause,
    });
  });
}

async function load(addresses: HeicAddresses): Promise<HeicDecoder> {
  const [{ decodeHeic }, { default: create }, binary] = await Promise.all([
    loadPart(addresses.decoder, importScript<typeof Heic>),
    loadPart(addresses.libheifScript, importScript<{ default: LibheifFactory }>),
    loadPart(addresses.libheifBinary, compile),
  ]);
  return (...args) => decodeHeic({ create, binary }, ...args);
}

let loading: Promise<HeicDecoder> | undefined;

export function loadHeicDecoder(addresses: HeicAddresses): Promise<HeicDecoder> {
  return (loading ??= load(addresses).catch((error: unknown) => {
    loading = undefined;
    throw error;
  }));
}
