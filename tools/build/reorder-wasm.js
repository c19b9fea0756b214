// node reorder-wasm.js WASM_OPT FILE: rewrites FILE with its functions in the order of function-order.js. CMake runs it
// after each optimised link. Binaryen can sort functions only by name, so each is first named after its place.
import { readFileSync, writeFileSync } from 'node:fs';
import { main, run } from '../setup/commands.js';
import { similarityOrder } from './function-order.js';

const FEATURES =
  'bulk-memory exception-handling multivalue nontrapping-float-to-int reference-types relaxed-simd simd threads';

// From the binary format of WebAssembly.
const HEADER_BYTES = 8;
const SECTION = { custom: 0, imports: 2, code: 10 };
const IMPORT = { function: 0, table: 1, memory: 2 };
const FUNCTION_NAMES = 1;

class Reader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** Unsigned LEB128. */
  number() {
    const byte = this.bytes[this.at++];
    return byte < 0x80 ? byte : byte - 0x80 + 0x80 * this.number();
  }

  sized() {
    const size = this.number();
    return this.bytes.subarray(this.at, (this.at += size));
  }

  list(readItem) {
    return Array.from({ length: this.number() }, () => readItem(this));
  }
}

function section(wasm, id) {
  const reader = new Reader(wasm.subarray(HEADER_BYTES));
  while (reader.number() !== id) reader.sized();
  return new Reader(reader.sized());
}

/** Reads one import, and returns its kind. */
function importKind(reader) {
  reader.sized();
  reader.sized();
  const kind = reader.number();
  if (kind === IMPORT.table) reader.number();
  const first = reader.number();
  if (kind !== IMPORT.function) reader.number();
  const hasMaximum = (kind === IMPORT.table || kind === IMPORT.memory) && first & 1;
  if (hasMaximum) reader.number();
  return kind;
}

const number = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...number(value >> 7)]);
const sized = (bytes) => [...number(bytes.length), ...bytes];
const text = (string) => sized(Buffer.from(string));

/** A section that names the module's own functions, which are numbered after the `imported` ones. */
function nameSection(imported, names) {
  const entries = names.flatMap((name, i) => [...number(imported + i), ...text(name)]);
  const functionNames = [FUNCTION_NAMES, ...sized([...number(names.length), ...entries])];
  return Buffer.from([SECTION.custom, ...sized([...text('name'), ...functionNames])]);
}

await main(() => {
  const [wasmOpt, file] = process.argv.slice(2);
  const wasm = readFileSync(file);
  const imported = section(wasm, SECTION.imports)
    .list(importKind)
    .filter((kind) => kind === IMPORT.function).length;
  const names = [];
  similarityOrder(section(wasm, SECTION.code).list((reader) => reader.sized())).forEach((body, place) => {
    names[body] = `f${String(place).padStart(6, '0')}`;
  });
  writeFileSync(file, Buffer.concat([wasm, nameSection(imported, names)]));
  const features = FEATURES.split(' ').map((name) => `--enable-${name}`);
  const passes = ['--reorder-functions-by-name', '--strip-debug', '--optimize-level=3', '--optimize-stack-ir'];
  run(wasmOpt, [...features, ...passes, file, '-o', file]);
});
