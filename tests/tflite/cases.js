// The TFLite files of tools/reference/tflite_cases.py and the published ones, with LiteRT's results and the tolerances.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import sharp from 'sharp';
import { root } from '../../tools/setup/files.js';
import { fixturePath } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { valuesOf } from './run-case.js';

const recorded = JSON.parse(readFileSync(new URL('cases.json', import.meta.url)));

const unpacked = (file) => gunzipSync(Buffer.from(file, 'base64'));

/** Each small file has a few operators of one family, and an output for each. */
export const OPERATOR_CASES = Object.entries(recorded.operators).map(
  ([name, { file, inputs, outputs, operators }]) => ({
    name,
    operators,
    request: { file: unpacked(file).toString('base64'), inputs },
    check(results) {
      assert.deepEqual(
        results.map(({ name, shape }) => [name, shape]),
        Object.entries(outputs).map(([name, { shape }]) => [name, shape]),
      );
      for (const { name, values } of results) {
        const { type, isQuantized } = outputs[name];
        const expected = Array.from(valuesOf(outputs[name]), Number);
        if (type === 'float32') assertClose(values, expected, 1e-5, name);
        else
          assert.ok(
            largestDifference(values, expected) <= (isQuantized ? 1 : 0),
            `${name}: ${values}, not ${expected}`,
          );
      }
    },
  }),
);

export const largestDifference = (actual, expected) =>
  expected.reduce((most, value, at) => Math.max(most, Math.abs(actual[at] - value)), 0);

/** A small model of images with metadata, and the real values of its outputs for `IMAGE`. */
export function described(name) {
  const { file, outputs = [] } = recorded.described[name];
  return { file: unpacked(file), outputs: outputs.map(valuesOf) };
}

export const DESCRIBED_NAMES = Object.keys(recorded.described);
export const PIXELS = { data: valuesOf(recorded.pixels), shape: [1, 16, 16, 3] };
const rgba = new Uint8Array(4 * 16 * 16).map((_, at) => (at % 4 === 3 ? 255 : PIXELS.data[at - (at >> 2)]));
export const IMAGE = { data: rgba, width: 16, height: 16 };

const SELFIE_FOLDER = join(root, 'node_modules/@mediapipe/selfie_segmentation');
export const PATHS = {
  movenet: fixturePath('models/movenet_int8/model.tflite'),
  yolox: fixturePath('models/yolox_nano/model_fp16.tflite'),
  selfie: join(SELFIE_FOLDER, 'selfie_segmentation.tflite'),
  'selfie, landscape': join(SELFIE_FOLDER, 'selfie_segmentation_landscape.tflite'),
};

/** The RGB bytes of the pixels that are nearest to a grid of this size. */
async function photoAt(name, height, width) {
  const { data, info } = await sharp(fixturePath('photos', name), { ignoreIcc: true })
    .raw()
    .toBuffer({ resolveWithObject: true });
  return new Uint8Array(height * width * 3).map((_, at) => {
    const [row, column] = [Math.floor(at / 3 / width), Math.floor(at / 3) % width];
    const pixel = Math.floor((row * info.height) / height) * info.width + Math.floor((column * info.width) / width);
    return data[pixel * info.channels + (at % 3)];
  });
}

const stored = (type, shape, { buffer }) => ({ type, shape, data: Buffer.from(buffer).toString('base64') });

async function selfieInput(height, width) {
  const pixels = await photoAt('astronaut.png', height, width);
  const values = Float32Array.from(pixels, (byte) => byte / 255);
  return { input_1: stored('float32', [1, height, width, 3], values) };
}

async function yoloxInput() {
  const [pixels, plane] = [await photoAt('coffee.png', 416, 416), 416 * 416];
  const values = new Float32Array(3 * plane).map((_, at) => pixels[3 * (at % plane) + 2 - Math.floor(at / plane)]);
  return { 'serving_default_images:0': stored('float32', [1, 3, 416, 416], values) };
}

const movenetInput = async () => ({
  'serving_default_input:0': stored('uint8', [1, 192, 192, 3], await photoAt('astronaut.png', 192, 192)),
});

function checkNorm(actual, expected) {
  const error = Math.hypot(...expected.map((value, at) => actual[at] - value)) / Math.hypot(...expected);
  assert.ok(error <= 1e-3, `the error is ${error} of the norm`);
  return `${error.toExponential(1)} of the norm`;
}

/** Of MoveNet's last quantised tensor. */
const MOVENET_STEP = 0.004097;

/**
 * A keypoint is y, x and a score. One rounding that falls the other way spreads through the network, and can move a
 * doubtful keypoint to another cell. docs/tflite.md has the same figures for LiteRT's own other kernels.
 */
function checkKeypoints(actual, expected) {
  const stepsOf = (counts) =>
    expected.flatMap((value, at) => (counts(at) ? [Math.round(Math.abs(actual[at] - value) / MOVENET_STEP)] : []));
  const mean = (steps) => steps.reduce((sum, value) => sum + value) / steps.length;
  const isScore = (at) => at % 3 === 2;
  const confident = Math.max(...stepsOf((at) => !isScore(at) && expected[at - (at % 3) + 2] > 0.5));
  const [places, scores] = [mean(stepsOf((at) => !isScore(at))), mean(stepsOf(isScore))];
  const errors = `confident places within ${confident} steps; mean steps: places ${places.toFixed(1)}, scores ${scores.toFixed(1)}`;
  assert.ok(confident >= 0 && confident <= 4 && places <= 8 && scores <= 32, errors);
  return errors;
}

/** `check` gives the error in words. */
export const PUBLISHED_CASES = [
  ['movenet', movenetInput, checkKeypoints],
  ['yolox', yoloxInput, checkNorm],
  ['selfie', () => selfieInput(256, 256), checkNorm],
  ['selfie, landscape', () => selfieInput(144, 256), checkNorm],
].map(([name, inputsOf, compare]) => {
  const expected = recorded.published[name];
  return {
    name,
    request: async () => ({
      file: readFileSync(PATHS[name]).toString('base64'),
      inputs: await inputsOf(),
      every: expected.every,
    }),
    check([{ shape, values }]) {
      assert.deepEqual(shape, expected.shape);
      return compare(values, Array.from(valuesOf(expected)));
    },
  };
});

/** A software GPU takes a minute for them all, so by default it gets a float model, an integer one, and a run in stages. */
export const forGpus = (cases) =>
  cases.filter(({ name }) => process.env.CONVLET_ALL_TFLITE_CASES || /^movenet|landscape|EfficientDet/.test(name));
