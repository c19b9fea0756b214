// Finds and loads the two files of a flavour. To a bundler both are assets, which it copies without looking inside.
import { ConvletError } from '../errors.js';
import { fileSystem } from '../node.js';
import { isNode } from '../platform.js';
import type { Flavour } from './flavours.js';

// The paths are spelled out so that bundlers find the files.
const FILES: Record<string, () => [script: URL, binary: URL]> = {
  'relaxed-threads': () => [
    new URL('./relaxed-threads.worker.js', import.meta.url),
    new URL('./relaxed-threads.engine.wasm', import.meta.url),
  ],
  'simd-threads': () => [
    new URL('./simd-threads.worker.js', import.meta.url),
    new URL('./simd-threads.engine.wasm', import.meta.url),
  ],
  relaxed: () => [new URL('./relaxed.worker.js', import.meta.url), new URL('./relaxed.engine.wasm', import.meta.url)],
  simd: () => [new URL('./simd.worker.js', import.meta.url), new URL('./simd.engine.wasm', import.meta.url)],
};

/** The absolute address of a file that `new URL('./FILE', import.meta.url)` names. */
export function assetAddress(url: URL): string {
  // Next.js puts a path with no origin in place of the URL.
  const { href } = new URL(String(url), globalThis.location?.href);
  // Before version 8, Vite's development server moves the package's code there, and leaves its assets behind.
  return href.replace('/node_modules/.vite/deps/', '/node_modules/convlet/dist/');
}

function addresses({ name }: Flavour): { script: string; binary: string } {
  const [script, binary] = FILES[name]().map(assetAddress);
  return { script, binary };
}

export const scriptAddress = (flavour: Flavour): string => addresses(flavour).script;

export const executorAddress = (): string => assetAddress(new URL('./webgpu.js', import.meta.url));

const failure = (address: string, what: string, cause?: unknown): ConvletError =>
  new ConvletError('IO_ERROR', `Convlet's engine could not be loaded: ${address} ${what}.`, { cause });

async function request(address: string): Promise<Response> {
  const response = await fetch(address).catch((cause: unknown) => {
    throw failure(address, 'could not be fetched', cause);
  });
  if (!response.ok) throw failure(address, `answered with status ${response.status}`);
  return response;
}

async function bytesUnlessHtml(address: string, response: Response, expected: string): Promise<ArrayBuffer> {
  const bytes = await response.arrayBuffer();
  if (!/^\s*</.test(new TextDecoder().decode(bytes.slice(0, 256)))) return bytes;
  throw failure(address, `returned HTML in place of ${expected}. Serve all the files of the package's dist folder`);
}

async function compile(address: string): Promise<WebAssembly.Module> {
  if (isNode && address.startsWith('file:')) {
    return WebAssembly.compile(await (await fileSystem()).readFile(new URL(address)));
  }
  const response = await request(address);
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await bytesUnlessHtml(address, response, 'WebAssembly'));
}

// An engine that starts again reuses the code, and with it the optimising compiler's work.
const compiled = new Map<string, WebAssembly.Module>();

export async function compileBinary(flavour: Flavour): Promise<WebAssembly.Module> {
  const { binary } = addresses(flavour);
  const module =
    compiled.get(binary) ??
    (await compile(binary).catch((cause: Error) => {
      throw cause instanceof ConvletError ? cause : failure(binary, `could not be compiled (${cause.message})`, cause);
    }));
  compiled.set(binary, module);
  return module;
}

export async function importScript(flavour: Flavour): Promise<unknown> {
  const address = scriptAddress(flavour);
  try {
    return await import(/* webpackIgnore: true */ /* @vite-ignore */ address);
  } catch (cause) {
    // A browser does not say why an import failed.
    if (!isNode) await bytesUnlessHtml(address, await request(address), 'JavaScript');
    throw failure(address, `could not be imported (${(cause as Error).message})`, cause);
  }
}
