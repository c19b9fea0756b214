// Loads the subset of Fashion-MNIST that is served beside the page.
import { readData, type LabelledData } from 'convlet/data';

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

export interface Split extends LabelledData {
  inputs: { data: Uint8Array; shape: number[] };
  targets: Int32Array;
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

async function fetchSplit(name: string): Promise<Split> {
  const url = (kind: string) => new URL(`data/fashion-mnist/${name}-${kind}-ubyte.gz`, document.baseURI);
  return (await readData([url('images-idx3'), url('labels-idx1')], { labels: LABELS })) as Split;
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
