// Finds the cases that are stored on disk, each as `{ name, model, inputs, outputs }` with serialised protobufs.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fixturePath, skipWithout } from '../support/fixtures.js';
import { readModel } from './onnx-file.js';
import { unpackCase } from './run-case.js';

const ONNX_TEST_DATA = '/usr/share/libonnx-testdata/data';

/** A folder in the layout of ONNX's tests. */
function readCase(folder, name) {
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

/** Those that tools/reference/onnx_cases.py made with ONNX Runtime. */
export function runtimeCases() {
  const stored = JSON.parse(readFileSync(new URL('operator-cases.json', import.meta.url), 'utf8'));
  return stored.map((testCase) => ({ name: testCase.name, ...unpackCase(testCase) }));
}

/** Every operator in the table of docs/operators.md. */
export function documentedOperators() {
  const page = readFileSync(new URL('../../docs/operators.md', import.meta.url), 'utf8');
  const rows = page
    .split('\n## ')
    .find((section) => section.startsWith('Supported operators'))
    .split('\n');
  return rows.filter((row) => row.startsWith('|')).flatMap((row) => row.split('|')[2].match(/(?<=`)\w+(?=`)/g) ?? []);
}

export const skipWithoutOnnxTests = () => skipWithout(ONNX_TEST_DATA, 'run `node tools/install-test-data.js`');

/** ONNX's own tests that use only documented operators, on tensors of numbers or booleans. */
export function conformanceCases(set) {
  const operators = documentedOperators();
  const isNumeric = ({ type }) => type >= 1 && type <= 13 && type !== 8;
  return readdirSync(join(ONNX_TEST_DATA, set))
    .map((name) => readCase(join(ONNX_TEST_DATA, set, name), name))
    .filter(({ model }) => {
      const declared = readModel(model);
      return (
        declared.operators.every((name) => operators.includes(name)) &&
        [...declared.inputs, ...declared.outputs].every(isNumeric)
      );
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
