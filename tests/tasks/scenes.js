// Made-up photos of a red disc and a blue square on a dull ground, with their annotations in the usual forms.
import sharp from 'sharp';
import { seededRandom } from '../support/numbers.js';

export const LABELS = ['disc', 'square'];
const COLOURS = [
  [210, 50, 40],
  [40, 70, 210],
];

/** Gives the photo and its mask as PNG files, and `boxes` as `{ index, x, y, size }`. Each shape keeps to one half. */
export async function scene(seed, indices, { width = 128, height = 96 } = {}) {
  const random = seededRandom(seed);
  const pixels = Uint8Array.from({ length: 3 * width * height }, () => 100 + 50 * random());
  const mask = new Uint8Array(width * height);
  const firstHalf = Math.floor(2 * random());
  const boxes = indices.map((index, at) => {
    const size = Math.round(width * (0.2 + 0.2 * random()));
    const x = Math.floor((((at + firstHalf) % 2) * width) / 2 + random() * (width / 2 - size));
    return { index, x, y: Math.floor(random() * (height - size)), size };
  });
  for (const { index, x, y, size } of boxes) {
    for (let at = 0; at < size * size; at++) {
      const [column, row] = [at % size, Math.floor(at / size)];
      if (index === 0 && Math.hypot(column + 0.5 - size / 2, row + 0.5 - size / 2) > size / 2) continue;
      pixels.set(COLOURS[index], 3 * ((y + row) * width + x + column));
      mask[(y + row) * width + x + column] = index + 1;
    }
  }
  const png = (data, channels) => sharp(data, { raw: { width, height, channels } }).png().toBuffer();
  return { image: await png(pixels, 3), mask: await png(mask, 1), classes: mask, boxes, width, height };
}

const SHAPES = [[0, 1], [0], [1], [1, 0], [0, 0], []];

/** `filesOf(scene, name)` gives a scene's files by their paths. Every sixth scene is empty. */
async function gather(count, firstSeed, filesOf, shapesOf = (at) => SHAPES[at % SHAPES.length]) {
  const scenes = await Promise.all(Array.from({ length: count }, (_, at) => scene(firstSeed + at, shapesOf(at))));
  return Object.assign({}, ...scenes.map((made, at) => filesOf(made, `photo${firstSeed + at}`)));
}

export const vocFiles = (count, firstSeed = 0) =>
  gather(count, firstSeed, ({ image, boxes, width, height }, name) => {
    const objects = boxes.map(
      ({ index, x, y, size }) =>
        `<object><name>${LABELS[index]}</name><bndbox><xmin>${x}</xmin><ymin>${y}</ymin><xmax>${x + size}</xmax>` +
        `<ymax>${y + size}</ymax></bndbox></object>`,
    );
    const size = `<size><width>${width}</width><height>${height}</height></size>`;
    const xml = `<annotation><filename>${name}.png</filename>${size}${objects.join('')}</annotation>`;
    return { [`${name}.png`]: image, [`${name}.xml`]: xml };
  });

export const maskFiles = (count, firstSeed = 0) =>
  gather(count, firstSeed, ({ image, mask }, name) => ({ [`images/${name}.png`]: image, [`masks/${name}.png`]: mask }));

/** `counts` are those of the discs and the squares. */
export const classFiles = ([discs, squares], firstSeed = 0) =>
  gather(
    discs + squares,
    firstSeed,
    ({ image, boxes }, name) => ({ [`${LABELS[boxes[0].index]}/${name}.png`]: image }),
    (at) => [at < discs ? 0 : 1],
  );

/** Photos beside a table, whose row for each is `cellsOf(boxes)`. */
export async function tableFiles(count, headings, cellsOf, firstSeed = 0) {
  const rows = [['filename', ...headings]];
  const files = await gather(count, firstSeed, ({ image, boxes }, name) => {
    rows.push([`${name}.png`, ...cellsOf(boxes)]);
    return { [`${name}.png`]: image };
  });
  return { ...files, 'labels.csv': rows.join('\n') };
}

export const tagFiles = (count, firstSeed) =>
  tableFiles(
    count,
    LABELS,
    (boxes) => LABELS.map((_, tag) => Number(boxes.some(({ index }) => index === tag))),
    firstSeed,
  );

/** The value is 1,000.5 plus the area of the shapes' boxes. */
export const valueOf = (boxes) => boxes.reduce((sum, { size }) => sum + size * size, 1000.5);
export const valueFiles = (count, firstSeed) => tableFiles(count, ['area'], (boxes) => [valueOf(boxes)], firstSeed);
