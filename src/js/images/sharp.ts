// Decodes image files under Node.
import type sharp from 'sharp';
import { ConvletError } from '../errors.js';
import { importUnderNode } from '../node.js';
import type { Pixels } from '../types.js';
import type { Colours } from './colours.js';
import { MAX_IMAGE_PIXELS } from './limit.js';
import { fills16Bits, samplesToBytes, underfilled16Bits, unknownRange } from './samples.js';

/** Also loads the module, so that a missing one is not blamed on a file. */
export async function loadSharp(): Promise<typeof sharp> {
  try {
    return (await importUnderNode<{ default: typeof sharp }>('sharp')).default;
  } catch (cause) {
    throw new ConvletError(
      'UNSUPPORTED',
      'Reading image files under Node needs the optional package "sharp", which did not load. Run `npm install sharp`.',
      { cause },
    );
  }
}

type Image = ReturnType<typeof sharp>;

async function toPixels(image: Image): Promise<Pixels> {
  const { data, info } = await image
    .toColourspace('srgb')
    .ensureAlpha()
    .raw({ depth: 'uchar' })
    .toBuffer({ resolveWithObject: true });
  return { data: new Uint8Array(data.buffer, data.byteOffset, data.length), width: info.width, height: info.height };
}

/** The file's own samples, with no conversion of their colour space. */
async function readSamples(image: Image, space: string, depth: 'uchar' | 'ushort' | 'float') {
  const { data, info } = await image
    .pipelineColourspace(space)
    .toColourspace(space)
    .raw({ depth })
    .toBuffer({ resolveWithObject: true });
  const Samples = { uchar: Uint8Array, ushort: Uint16Array, float: Float32Array }[depth];
  const samples = new Samples(data.buffer as ArrayBuffer, data.byteOffset, data.length / Samples.BYTES_PER_ELEMENT);
  return { samples, raw: { width: info.width, height: info.height, channels: info.channels } };
}

/** Takes the inks as ideal, as browsers and Pillow do. Left to itself, sharp assumes a printing press. */
async function readInks(image: Image): Promise<Pixels> {
  const { samples, raw } = await readSamples(image, 'cmyk', 'uchar');
  const data = new Uint8Array(raw.width * raw.height * 4);
  for (let from = 0, to = 0; to < data.length; from += raw.channels, to += 4) {
    const paper = (255 - samples[from + 3]) / 255;
    for (let ink = 0; ink < 3; ink++) data[to + ink] = (255 - samples[from + ink]) * paper + 0.5;
    data[to + 3] = raw.channels > 4 ? samples[from + 4] : 255;
  }
  return { data, width: raw.width, height: raw.height };
}

export async function decodeWithSharp(file: Blob, colours: Colours): Promise<Pixels> {
  const create = await loadSharp();
  const bytes = new Uint8Array(await file.arrayBuffer());
  // Browsers show a file that merely draws a warning, such as a JPEG with stray bytes between its parts.
  const options = { autoOrient: true, failOn: 'error', limitInputPixels: MAX_IMAGE_PIXELS } as const;
  const open = (ignoreIcc = true) => create(bytes, { ...options, ignoreIcc });
  const { format, space, depth, hasProfile } = await open().metadata();
  const appliesProfile = hasProfile && colours === 'shown';

  if (depth !== 'uchar' && depth !== 'ushort') {
    // Editors that write floats with a profile write linear light, which has no upper end.
    if (hasProfile) throw unknownRange('floats or signed numbers with a colour profile');
    const { samples, raw } = await readSamples(open(), space, 'float');
    return toPixels(create(samplesToBytes(samples), { raw, limitInputPixels: false }));
  }
  if (space === 'cmyk' && !appliesProfile) return readInks(open());
  if (depth === 'uchar') return toPixels(open(!appliesProfile));

  const pixels = await toPixels(open());
  if (format !== 'heif' && !fills16Bits(pixels)) {
    const { samples } = await readSamples(open().removeAlpha(), space, 'ushort');
    if (samples.some((sample) => sample > 0)) throw underfilled16Bits();
  }
  if (!appliesProfile) return pixels;
  if (space !== 'grey16') return toPixels(open(false).pipelineColourspace(space === 'cmyk' ? space : 'srgb'));
  // sharp applies a grey profile only to a file of 8 bits.
  return toPixels(create(await open().keepIccProfile().toColourspace('b-w').png().toBuffer()));
}
