// The stored cases and the fixtures of the quantised operators.
import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { fixturePath } from '../support/fixtures.js';

const read = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), 'utf8'));

/** With their bytes as base64. */
export const packedCases = read('quantized-cases.json');
/** A GPU takes long to compile each, and treats signed bytes as it does unsigned ones. */
export const gpuCases = packedCases.filter(
  ({ name }) => !name.includes(', int8, opset') || /^(QLinearConv per|Bytes)/.test(name),
);
export const storedResults = read('quantized-models.json');

export const fixtureFile = (name) =>
  name === 'qoperator' ? fixturePath('small', 'qoperator.onnx') : fixturePath('models', name, 'model.onnx');

export async function astronaut() {
  const photo = sharp(fixturePath('photos', 'astronaut.png'), { ignoreIcc: true }).ensureAlpha();
  const { data, info } = await photo.raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}
