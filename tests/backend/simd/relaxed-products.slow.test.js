// The integer kernels are exact however an engine carries out the relaxed products of bytes. The engine's wasm is
// rewritten to call plain SIMD functions in their place, which behave as one processor or another does.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { assertSameValues, runGraph, TOLERANCE, withProbe } from '../../support/graph.js';
import { distDir, importPackage } from '../../support/package.js';
import { graphOf } from '../cases.js';
import { quantizedProducts } from './quantized-sweeps.js';

// Node 20 has relaxed SIMD only behind this flag.
if (parseInt(process.versions.node) < 22) setFlagsFromString('--experimental-wasm-relaxed-simd');

const leb = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb(value >> 7)]);
const simd = (opcode) => [0xfd, ...leb(opcode)];
const local = (index) => [0x20, index];
const [RELAXED_PAIRS, RELAXED_QUADS] = [0x112, 0x113].map(simd);
const [SHL, SHR_SIGNED, SHR_UNSIGNED, ADD_WORDS, ADD_SATURATING, MUL_WORDS] = [0x8b, 0x8c, 0x8d, 0x8e, 0x8f, 0x95].map(
  simd,
);
const [ADD_SUMS, WIDEN_PAIRS] = [0xae, 0x7e].map(simd);
const [BY_8, V128, CALL, END] = [[0x41, 8], 0x7b, 0x10, 0x0b];

/** The products of the even or the odd bytes of the first two parameters, as words. */
function products(isOdd, isSigned) {
  const words = (index, shift) => [...local(index), ...(isOdd ? [] : [...BY_8, ...SHL]), ...BY_8, ...shift];
  return [...words(0, SHR_SIGNED), ...words(1, isSigned ? SHR_SIGNED : SHR_UNSIGNED), ...MUL_WORDS];
}

const pairs = (isSigned, add) => [...products(false, isSigned), ...products(true, isSigned), ...add];
const widened = (...parts) => [...local(2), ...parts.flatMap((words) => [...words, ...WIDEN_PAIRS, ...ADD_SUMS])];
const exactQuads = (isSigned) => widened(products(false, isSigned), products(true, isSigned));

/** The code of the two products, and the forms that the kernels should then take beside words. */
const PROCESSORS = {
  'x86 without VNNI': [
    pairs(false, ADD_SATURATING),
    widened(pairs(false, ADD_SATURATING)),
    ['byte-pairs', 'short-sums'],
  ],
  'x86 with VNNI': [pairs(false, ADD_SATURATING), exactQuads(false), ['byte-quads']],
  Arm: [pairs(true, ADD_WORDS), exactQuads(true), ['signed-quads']],
  'one that saturates signed pairs': [
    pairs(true, ADD_SATURATING),
    widened(pairs(true, ADD_SATURATING)),
    ['signed-quads'],
  ],
  'one that breaks the specification': [products(true, true), local(2), []],
};

/** Each as [id, the count of its entries, the entries]. Custom sections are dropped. */
function sectionsOf(wasm) {
  let at = 8;
  function number() {
    let value = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) value |= ((byte = wasm[at++]) & 127) << shift;
    return value;
  }
  const sections = [];
  while (at < wasm.length) {
    const [id, size] = [wasm[at++], number()];
    const end = at + size;
    if (id !== 0) sections.push([id, number(), Buffer.from(wasm.subarray(at, end))]);
    at = end;
  }
  return sections;
}

function withProducts(wasm, bodies) {
  const [TYPES, FUNCTIONS, CODE] = [1, 3, 10];
  const sections = sectionsOf(wasm);
  const section = (wanted) => sections.find(([id]) => id === wanted);
  const imported = WebAssembly.Module.imports(new WebAssembly.Module(wasm)).filter(({ kind }) => kind === 'function');
  const append = (id, entry) =>
    Object.assign(section(id), [id, section(id)[1] + 1, Buffer.concat([section(id)[2], Buffer.from(entry)])]);
  for (const [index, opcode] of [RELAXED_PAIRS, RELAXED_QUADS].entries()) {
    // A call takes the same three bytes as the instruction.
    const call = [CALL, ...leb(imported.length + section(FUNCTIONS)[1])];
    assert.equal(call.length, opcode.length);
    const code = section(CODE)[2];
    for (let at = 0; (at = code.indexOf(Buffer.from(opcode), at)) >= 0;) code.set(call, at);
    append(FUNCTIONS, leb(section(TYPES)[1]));
    append(TYPES, [0x60, 2 + index, ...Array(2 + index).fill(V128), 1, V128]);
    append(CODE, [...leb(bodies[index].length + 2), 0, ...bodies[index], END]);
  }
  const parts = sections.flatMap(([id, count, entries]) => [
    Buffer.from([id, ...leb(leb(count).length + entries.length), ...leb(count)]),
    entries,
  ]);
  return Buffer.concat([wasm.subarray(0, 8), ...parts]);
}

const original = readFileSync(join(distDir, 'probe', 'relaxed.engine.wasm'));
const { default: createEngine } = await importPackage('probe/relaxed.engine');
const plain = await createEngine();
const cases = [];
for (const { name, build } of ['integer convolutions', 'integer matrix products'].flatMap(
  (key) => quantizedProducts[key],
)) {
  const graph = graphOf({ build });
  cases.push({
    name,
    graph,
    expected: (await runGraph(plain, graph, { backend: 'reference', passes: false }))[0][0].data,
  });
}

for (const [processor, [pairsCode, quadsCode, forms]] of Object.entries(PROCESSORS)) {
  test(`integer products are exact with the relaxed instructions of ${processor}`, async () => {
    const module = new WebAssembly.Module(withProducts(original, [pairsCode, quadsCode]));
    const engine = await createEngine({
      instantiateWasm: (imports, done) => done(new WebAssembly.Instance(module, imports), module),
    });
    const taken = new Set();
    for (const { name, graph, expected } of cases) {
      await withProbe(engine, graph, { backend: 'wasm', poison: true }, async (run, probe) => {
        taken.add(/conv ([\w-]+)/.exec(probe.describe().choices.join())[1]);
        assertSameValues((await run())[0].data, expected, TOLERANCE, name);
      });
    }
    assert.deepEqual([...taken].filter((form) => form !== 'depthwise').sort(), [...forms, 'words']);
  });
}
