// Loads the subset of Fashion-MNIST that is served beside the page.
import type { Tensor } from 'convlet';

export const SIDE = 28;

export const LABELS = [
  'T-shirt',
  'Trouser',
  'Pullover',
  'Dress',
  'Coat',
  'Sandal',
  'Shirt',
  'Sneaker',
  'Bag',
  'Ankle boot',
];

export interface Split {
  inputs: Tensor & { data: Uint8Array };
  targets: Uint8Array;
}

export interface FashionMnist {
  training: Split;
  validation: Split;
}

export interface Sample {
  /** Grey bytes, `[SIDE, SIDE]`. */
  pixels: Uint8Array;
  label: string;
}

async function fetchIdx(name: string): Promise<{ data: Uint8Array; shape: number[] }> {
  const url = `data/fashion-mnist/${name}-ubyte.gz`;
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`Could not load ${url} (status ${response.status}).`);
  const buffer = await new Response(response.body.pipeThrough(new DecompressionStream('gzip'))).arrayBuffer();
  const header = new DataView(buffer);
  const shape = Array.from({ length: header.getUint8(3) }, (_, axis) => header.getUint32(4 + 4 * axis));
  return { data: new Uint8Array(buffer, 4 + 4 * shape.length), shape };
}

async function fetchSplit(name: string): Promise<Split> {
  const [images, labels] = await Promise.all([fetchIdx(`${name}-images-idx3`), fetchIdx(`${name}-labels-idx1`)]);
  return { inputs: { data: images.data, shape: [...images.shape, 1] }, targets: labels.data };
}

export async function loadFashionMnist(): Promise<FashionMnist> {
  const [training, validation] = await Promise.all([fetchSplit('train'), fetchSplit('t10k')]);
  return { training, validation };
}

export function firstSamples({ inputs, targets }: Split, count: number): Sample[] {
  return Array.from({ length: count }, (_, index) => ({
    pixels: inputs.data.slice(index * SIDE * SIDE, (index + 1) * SIDE * SIDE),
    label: LABELS[targets[index]],
  }));
}
