// What a visitor of the photo tools does, and the files that they bring.
import { declare, node, tensor, writeModel } from '../formats/onnx-file.js';
import { visit } from './visitor.js';

export const outcome = (page) => page.locator('#outcome');
export const chooseTool = (page, title) => page.getByLabel('Tool', { exact: true }).selectOption(title);
export const picked = (name, bytes) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(bytes) });

export async function openTools(t, options) {
  const visitor = await visit(t, { webgl: 'none', ...options });
  await visitor.page.getByRole('link', { name: 'Photo tools' }).click();
  await visitor.page.locator('#credit').waitFor();
  return visitor;
}

/** A background remover that keeps what is redder than blue. Its file does not say how it takes pixels. */
export const keepsRed = picked(
  'red.onnx',
  writeModel({
    nodes: [node('Conv', ['image', 'filter'], ['logits']), node('Sigmoid', ['logits'], ['mask'])],
    inputs: [declare('image', [1, 3, 32, 32])],
    outputs: [declare('mask', [1, 1, 32, 32])],
    initializers: [tensor('filter', [1, 3, 1, 1], [50, 0, -50])],
  }),
);

export async function useKeepsRed(page) {
  await page.getByLabel('Use my own model').setInputFiles(keepsRed);
  await page.getByLabel('Kind of model').selectOption('Another, with a mask from 0 to 1');
  await page.getByLabel('Pixels').selectOption('0 to 1');
  await page.getByRole('button', { name: 'Use this model' }).click();
  await page.getByLabel('Kind of model').waitFor({ state: 'detached' });
}

export function dropOn(locator, ...files) {
  const listed = files.map(({ name, buffer }) => [name, [...buffer]]);
  return locator.evaluate((element, entries) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of entries) dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
    element.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  }, listed);
}
