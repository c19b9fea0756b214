// Reads a HEIC file's main picture through libheif's C API. The package's own wrapper hides the colour profile, and
// leaves a tile that it cannot decode blank.
import type { Pixels } from '../../types.js';

/** Its functions take and give numbers and addresses. One that can fail first takes the address for a `heif_error`. */
type Module = Record<`_${string}`, (...args: number[]) => number> & { HEAPU8: Uint8Array; HEAP32: Int32Array };

export type LibheifFactory = (options: {
  instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => unknown): unknown;
  print(text: string): void;
  printErr(text: string): void;
}) => Module;

export interface Libheif {
  create: LibheifFactory;
  binary: WebAssembly.Module;
}

export interface StoredPicture {
  /** Turned, mirrored and cropped as the file says. Its EXIF orientation only repeats that. */
  pixels: Pixels;
  iccProfile?: Uint8Array;
  /** The code points of ITU-T H.273, which a file may give in place of a profile. */
  codes?: { primaries: number; transfer: number };
}

const [COLORSPACE_RGB, CHROMA_INTERLEAVED_RGBA, CHANNEL_INTERLEAVED] = [1, 11, 10];
/** In `heif_decoding_options`, after a version, a flag, four pointers and a flag. */
const STRICT_DECODING_AT = 21;

export function readMainPicture({ create, binary }: Libheif, file: Uint8Array, maxPixels: number): StoredPicture {
  // Wasm memory never shrinks. An instance for each file gives all of it back, and needs no calls to free anything.
  const heif = create({
    instantiateWasm: (imports, done) => done(new WebAssembly.Instance(binary, imports)),
    print() {},
    printErr() {},
  });
  const [error, result] = [heif._malloc(12), heif._malloc(4)];
  const word = (address: number, index = 0) => heif.HEAP32[(address >>> 2) + index];
  function call(name: string, ...args: number[]): void {
    heif[`_heif_${name}`](error, ...args);
    if (word(error) !== 0) throw new Error(`heif_${name} failed with code ${word(error)}.${word(error, 1)}.`);
  }

  const [context, input] = [heif._heif_context_alloc(), heif._malloc(file.length)];
  heif.HEAPU8.set(file, input >>> 0);
  call('context_read_from_memory_without_copy', context, input, file.length, 0);
  call('context_get_primary_image_handle', context, result);
  const handle = word(result);
  if (heif._heif_image_handle_get_width(handle) * heif._heif_image_handle_get_height(handle) > maxPixels) {
    throw new Error('The picture exceeds the pixel limit.');
  }

  const options = heif._heif_decoding_options_alloc();
  heif.HEAPU8[options + STRICT_DECODING_AT] = 1;
  call('decode_image', handle, result, COLORSPACE_RGB, CHROMA_INTERLEAVED_RGBA, options);
  const image = word(result);
  const width = heif._heif_image_get_width(image, CHANNEL_INTERLEAVED);
  const height = heif._heif_image_get_height(image, CHANNEL_INTERLEAVED);
  const plane = heif._heif_image_get_plane_readonly2(image, CHANNEL_INTERLEAVED, result) >>> 0;
  const [data, stride] = [new Uint8Array(width * height * 4), word(result)];
  for (let y = 0; y < height; y++) {
    data.set(heif.HEAPU8.subarray(plane + y * stride, plane + y * stride + width * 4), y * width * 4);
  }
  if (heif._heif_image_handle_is_premultiplied_alpha(handle)) unpremultiply(data);
  const pixels = { data, width, height };

  const profileSize = heif._heif_image_handle_get_raw_color_profile_size(handle);
  if (profileSize > 0) {
    const profile = heif._malloc(profileSize) >>> 0;
    call('image_handle_get_raw_color_profile', handle, profile);
    return { pixels, iccProfile: heif.HEAPU8.slice(profile, profile + profileSize) };
  }
  heif._heif_image_handle_get_nclx_color_profile(error, handle, result);
  if (word(error) !== 0) return { pixels };
  return { pixels, codes: { primaries: word(word(result), 1), transfer: word(word(result), 2) } };
}

function unpremultiply(data: Uint8Array): void {
  for (let at = 0; at < data.length; at++) {
    if (at % 4 !== 3) data[at] = Math.min((255 * data[at]) / data[at | 3] + 0.5, 255);
  }
}
