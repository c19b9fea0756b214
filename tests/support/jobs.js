// A regression, a multi-label classifier and an image-to-image job, as files whose right answers follow from how they
// were drawn. It runs in pages too.
import { seededRandom } from './numbers.js';

export const SIDE = 8;
const PIXELS = SIDE * SIDE;
const positions = (length) => Array.from({ length }, (_, index) => index);
const pixelHeadings = positions(PIXELS).map((index) => `pixel${index}`);

export const csv = (rows) => rows.map((row) => row.join(',')).join('\n');

/** `type` is NumPy's name for the elements of `values`. */
export function npy(values, shape, type = { Uint8Array: '|u1', Int32Array: '<i4' }[values.constructor.name] ?? '<f4') {
  const header = `{'descr': '${type}', 'fortran_order': False, 'shape': (${shape.join(', ')},), }`.padEnd(117) + '\n';
  const start = Uint8Array.from(`\x93NUMPY\x01\x00\x76\x00${header}`, (letter) => letter.charCodeAt(0));
  return Uint8Array.from([...start, ...new Uint8Array(values.buffer)]);
}

/** A grey square's price is 1,000 and 30 for each level of its grey. */
export const priced = (grey) => ({ pixels: Array(PIXELS).fill(grey), price: 1000 + 30 * grey });

export function pricesCsv() {
  const random = seededRandom(1);
  const samples = positions(320).map(() => priced(Math.floor(256 * random())));
  return csv([['price', ...pixelHeadings], ...samples.map(({ price, pixels }) => [price, ...pixels])]);
}

export const TAGS = ['top', 'middle', 'bottom'];

/** Each tag that is 1 lights a row. */
export const tagged = (tags, random = () => 0.5) =>
  positions(PIXELS).map((at) => Math.floor(40 * random()) + (tags[[1, 4, 7].indexOf(at >> 3)] ? 200 : 0));

export function tagsCsv() {
  const random = seededRandom(2);
  const rows = positions(320).map((sample) => [sample & 1, (sample >> 1) & 1, (sample >> 2) & 1]);
  return csv([[...TAGS, ...pixelHeadings], ...rows.map((tags) => [...tags, ...tagged(tags, random)])]);
}

export const noise = (count, seed) => {
  const random = seededRandom(seed);
  return Uint8Array.from({ length: count * PIXELS }, () => 256 * random());
};

export const negative = (pixels) => pixels.map((pixel) => 255 - pixel);

export function negativesNpy() {
  const [pixels, shape] = [noise(320, 3), [320, SIDE, SIDE]];
  return { 'x.npy': npy(pixels, shape), 'y.npy': npy(negative(pixels), shape) };
}

export const greyImage = (pixels) => ({
  data: Uint8Array.from([...pixels].flatMap((grey) => [grey, grey, grey, 255])),
  width: SIDE,
  height: SIDE,
});

/** Takes each job from its files to predictions after `save` and `load`, stating nothing but the epochs. */
export async function doJobs({ sequential, load, presets }, { readData }, backend) {
  async function learn(files, layers, epochs) {
    const data = await readData(Object.entries(files).map(([name, content]) => new File([content], name)));
    const model = await sequential({ input: [SIDE, SIDE, 1], layers, seed: 1 }, { backend });
    await model.fit(data, { epochs });
    return load(await model.save(), { backend }).finally(() => model.dispose());
  }
  const filters = (count, activation) => ({ type: 'conv2d', filters: count, kernelSize: 1, activation });
  const prices = await learn({ 'prices.csv': pricesCsv() }, presets.tiny(1), 40);
  const tags = await learn({ 'tags.csv': tagsCsv() }, presets.tiny(3), 40);
  const negatives = await learn(negativesNpy(), [filters(64, 'relu'), filters(1)], 80);
  const models = [prices, tags, negatives];
  const results = {
    prices: [...(await prices.predict([50, 200].map((grey) => greyImage(priced(grey).pixels)))).data],
    tags: await tags.classify(greyImage(tagged([1, 0, 1]))),
    negative: [...(await negatives.predict(greyImage(noise(1, 9)))).data],
    tasks: models.map(({ task }) => task),
    backends: models.map((model) => [model.backend, model.placement[backend]]),
  };
  await Promise.all(models.map((model) => model.dispose()));
  return results;
}
