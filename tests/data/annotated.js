// Makes small sets of annotated photos, as the usual tools write them.
import { deflateSync } from 'node:zlib';
import sharp from 'sharp';

export const asFiles = (files) => Object.entries(files).map(([path, content]) => new File([content], path));

/** A grey JPEG. The size is that of the stored pixels. */
export const photo = (width = 8, height = 6, orientation = 1) =>
  sharp({ create: { width, height, channels: 3, background: '#808080' } })
    .withMetadata({ orientation })
    .jpeg()
    .toBuffer();

/** Each pixel is a grey value, or a list of 3 or 4 channels. */
export function picture(width, pixels) {
  const raw = { width, height: pixels.length / width, channels: pixels[0].length ?? 1 };
  const image = sharp(Buffer.from(pixels.flat()), { raw });
  return raw.channels === 1 ? image.toColourspace('b-w') : image;
}

export const png = (width, pixels) => picture(width, pixels).png().toBuffer();

function chunk(type, data) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), Buffer.from(data), Buffer.alloc(4)]);
  let crc = -1;
  for (const byte of bytes.subarray(4, -4)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  bytes.writeUInt32BE(bytes.length - 12);
  bytes.writeInt32BE(~crc, bytes.length - 4);
  return bytes;
}

/** For what sharp does not write. `rows` hold the bytes of each row. */
export function rawPng(width, depth, type, rows, ...chunks) {
  const header = chunk('IHDR', [0, 0, 0, width, 0, 0, 0, rows.length, depth, type, 0, 0, 0]);
  const pixels = chunk('IDAT', deflateSync(Buffer.from(rows.flatMap((row) => [0, ...row]))));
  return Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), header, ...chunks, pixels, chunk('IEND', [])]);
}

const VOC_COLOURS = { 1: [128, 0, 0], 2: [0, 128, 0], 3: [128, 128, 0], 255: [224, 224, 192] };

export function palettePng(width, indices, colours = VOC_COLOURS) {
  const rows = Array.from({ length: indices.length / width }, (_, y) => indices.slice(y * width, (y + 1) * width));
  const palette = Array.from({ length: 256 }, (_, index) => colours[index] ?? [0, 0, 0]);
  return rawPng(width, 8, 3, rows, chunk('PLTE', palette.flat()));
}

/** Each object is a name, xmin, ymin, xmax and ymax, and perhaps more XML. */
export function vocXml(objects, { width = 8, height = 6, filename = 'an earlier name.jpg' } = {}) {
  const elements = objects.map(
    ([name, xmin, ymin, xmax, ymax, more = '']) =>
      `<object><name>${name}</name>${more}<bndbox><xmin>${xmin}</xmin><ymin>${ymin}</ymin>` +
      `<xmax>${xmax}</xmax><ymax>${ymax}</ymax></bndbox></object>`,
  );
  const size = `<size><width>${width}</width><height>${height}</height></size>`;
  return `<annotation>\n<filename>${filename}</filename>\n${size}\n${elements.join('\n')}\n</annotation>\n`;
}

const CATEGORIES = [
  { id: 7, name: 'cat' },
  { id: 3, name: 'dog' },
];

/** `objects` has the annotations of each file name. */
export function cocoOf(objects, { categories = CATEGORIES, width = 8, height = 6 } = {}) {
  return {
    images: Object.keys(objects).map((name, at) => ({ id: 10 * at, file_name: name, width, height })),
    categories,
    annotations: Object.values(objects).flatMap((list, at) => list.map((one) => ({ image_id: 10 * at, ...one }))),
  };
}

/** Each shape is a label, a type, and x and y in turn. */
export function labelMeOf(shapes, more = {}) {
  const pairsOf = (values) => values.flatMap((x, at) => (at % 2 === 0 ? [[x, values[at + 1]]] : []));
  return {
    version: '5.4.1',
    flags: {},
    shapes: shapes.map(([label, type, values, rest]) => ({
      label,
      points: pairsOf(values),
      shape_type: type,
      ...rest,
    })),
    imagePath: '..\\images\\a.jpg',
    imageData: null,
    imageHeight: 6,
    imageWidth: 8,
    ...more,
  };
}

/** Each photo as its name and part, and then each box as its label, x, y, width and height. */
export function boxesOf({ photos, labels }) {
  const boxText = ({ index, box, isCrowd }) =>
    [labels[index], ...Object.values(box).map((value) => +value.toFixed(6)), ...(isCrowd ? ['crowd'] : [])].join(' ');
  return photos.map(({ name, part, boxes }) =>
    [[name.split('/').at(-1), part].join(' ').trim(), ...boxes.map(boxText)].join(', '),
  );
}

/** A photo's mask with a character for each pixel and a space after each row. An ignored pixel is a dash. */
export async function maskOf(listed) {
  const { data, width } = await listed.mask();
  return Array.from(data, (index, at) => (at > 0 && at % width === 0 ? ' ' : '') + (index === 255 ? '-' : index)).join(
    '',
  );
}
