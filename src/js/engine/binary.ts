// Fetches and compiles one of the engine's wasm files.
import { ConvletError } from '../errors.js';
import { isNode } from '../platform.js';

// An engine that starts again reuses the code, and with it the optimising compiler's work.
const compiled = new Map<string, WebAssembly.Module>();

async function compileResponse(url: URL): Promise<WebAssembly.Module> {
  const failure = (what: string, cause?: unknown): ConvletError =>
    new ConvletError('IO_ERROR', `Convlet's engine could not be loaded: ${url.href} ${what}.`, { cause });
  const response = await fetch(url).catch((cause: unknown) => {
    throw failure('could not be fetched', cause);
  });
  if (!response.ok) throw failure(`answered with status ${response.status}`);
  if (response.headers.get('content-type') === 'application/wasm') return WebAssembly.compileStreaming(response);

  const bytes = new Uint8Array(await response.arrayBuffer());
  if (/^\s*</.test(new TextDecoder().decode(bytes.subarray(0, 256)))) {
    throw failure('returned HTML in place of WebAssembly. Serve the .wasm files from beside the scripts');
  }
  return WebAssembly.compile(bytes);
}

async function compileFile(url: URL): Promise<WebAssembly.Module> {
  const { readFile } = await import('node:fs/promises');
  return WebAssembly.compile(await readFile(url));
}

export async function compileBinary(url: URL): Promise<WebAssembly.Module> {
  const module =
    compiled.get(url.href) ?? (await (isNode && url.protocol === 'file:' ? compileFile : compileResponse)(url));
  compiled.set(url.href, module);
  return module;
}
