// Finds the cases that are stored on disk, each as `{ name, model, inputs, outputs }` with serialised protobufs.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fixturePath, skipWithout } from '../support/fixtures.js';
import { readModel } from './onnx-file.js';
import { unpackCase } from './run-case.js';

const ONNX_TEST_DATA = '/usr/share/libonnx-testdata/data';

/** A folder in the layout of ONNX's tests. */
export function readCase(folder, name) {
  const tensors = (kind) => {
    const files = [];
    const path = () => join(folder, 'test_data_set_0', `${kind}_${files.length}.pb`);
    while (existsSync(path())) files.push(readFileSync(path()));
    return files;
  };
  return {
    name,
    model: readFileSync(join(folder, 'model.onnx')),
    inputs: tensors('input'),
    outputs: tensors('output'),
  };
}

/** The inverse of `unpackCase`. */
export function packCase({ model, inputs, outputs }) {
  const pack = (bytes) => Buffer.from(bytes).toString('base64');
  return { model: pack(model), inputs: inputs.map(pack), outputs: outputs.map(pack) };
}

function packedCases(file) {
  const stored = JSON.parse(readFileSync(new URL(file, import.meta.url), 'utf8'));
  return stored.map((testCase) => ({ name: testCase.name, ...unpackCase(testCase) }));
}

/** Those that tools/reference/onnx_cases.py made with ONNX Runtime. */
export const runtimeCases = () => packedCases('operator-cases.json');

/** Those that tools/reference/library_cases.py made with it. */
export const libraryCases = () => packedCases('library-cases.json');

/** The operators in the table of docs/operators.md: the engine's own, and those that are loaded when first needed. */
export function documentedOperators() {
  const page = readFileSync(new URL('../../docs/operators.md', import.meta.url), 'utf8');
  const rows = page
    .split('\n## ')
    .find((section) => section.startsWith('Supported operators'))
    .split('\n')
    .filter((row) => row.startsWith('|'));
  const column = (index) => rows.flatMap((row) => row.split('|')[index].match(/(?<=`)[\w.]+(?=`)/g) ?? []);
  return { engine: column(2), library: column(3) };
}

export const skipWithoutOnnxTests = () => skipWithout(ONNX_TEST_DATA, 'run `node tools/install-test-data.js`');

/** Whether a model's inputs and outputs are all tensors of numbers or booleans, of types that Convlet has. */
export const hasOrdinaryTypes = ({ inputs, outputs }) =>
  [...inputs, ...outputs].every(({ type }) => type >= 1 && type <= 13 && type !== 8);

/** Debian's copy of ONNX's tests, as far as they use only the engine's own operators. conformance.js has the newest. */
export function conformanceCases(set) {
  const operators = documentedOperators().engine;
  return readdirSync(join(ONNX_TEST_DATA, set))
    .map((name) => readCase(join(ONNX_TEST_DATA, set, name), name))
    .filter(({ model }) => {
      const declared = readModel(model);
      return declared.operators.every((name) => operators.includes(name)) && hasOrdinaryTypes(declared);
    });
}

/** The float16 files are computed in float32, so they are compared with their float32 twins' outputs. */
export const REAL_MODELS = [
  ...[
    'mnist_8',
    'squeezenet1_1',
    'ultraface_rfb_320',
    'fastestdet',
    'yolox_nano',
    'super_resolution_10',
    'srvgg_compact_x2',
    'u2netp',
  ].map((name) => ({ name, reference: name, tolerance: 1e-3 })),
  { name: 'squeezenet1_1_fp16', reference: 'squeezenet1_1', tolerance: 1e-2 },
  { name: 'u2netp_fp16', reference: 'u2netp', tolerance: 1e-2 },
];

export function realModelCase({ name, reference }) {
  return {
    ...readCase(fixturePath('models', name), name),
    outputs: readCase(fixturePath('models', reference)).outputs,
  };
}

/**
 * The largest set of live tensors in U²-Net-p at 320x320: in the last decoder stage, two full-size tensors of 64
 * channels are joined into one of 128.
 */
export const U2NET_LIVE_BYTES = 4 * 320 * 320 * (64 + 64 + 128);
