// Works out from a preprocessor_config.json what that image processor of transformers does to an image.
import { boolean, describe, finite, number, optional, plainObject, refuse, string } from '../../checks/check.js';
import { preprocessingSteps } from '../../checks/preprocessing.js';
import { type Framing, imageSide } from '../../model/traits.js';
import type { Preprocessing } from '../../types.js';
import { type Config, notUnderstood } from './config-file.js';
import { PROCESSORS } from './processor-table.js';

export interface Processing {
  preprocessing: Preprocessing;
  framing: Framing;
}

const COMMON_DEFAULTS: Config = {
  do_resize: true,
  size: null,
  default_to_square: true,
  resample: null,
  do_center_crop: false,
  crop_size: null,
  do_rescale: true,
  rescale_factor: 1 / 255,
  do_normalize: true,
  image_mean: null,
  image_std: null,
};

/** They name the processor, or bear only on training targets, on batches or on the kind of array that it gives. */
const IDLE_KEYS = new Set(
  `image_processor_type feature_extractor_type processor_class _processor_class _valid_processor_keys _name_or_path
  _commit_hash transformers_version use_fast format do_convert_annotations do_reduce_labels reduce_labels
  return_segmentation_masks do_convert_rgb pad_and_return_pixel_mask return_tensors data_format input_data_format device
  disable_grouping`.split(/\s+/),
);

/** By Pillow's numbers. */
const FILTERS = ['nearest', 'lanczos', 'bilinear', 'bicubic'] as const;

/** ConvNeXt's processor stretches the whole image from this size on. */
const LEAST_UNCROPPED_SIDE = 384;
const LEVIT_MARGIN = 256 / 224;
const YOLOS_PATCH_SIDE = 16;

export const cropShare = number('a number from 0.25 to 2', (value) => value >= 0.25 && value <= 2);

function processorName(config: Config, modelType: unknown): string {
  const type = optional(string)(config.image_processor_type ?? config.feature_extractor_type ?? undefined, 'its type');
  if (type === undefined) {
    return Object.keys(PROCESSORS).find((name) => PROCESSORS[name].models.includes(modelType as string)) ?? 'Image';
  }
  const name = type.replace(/(ImageProcessor|FeatureExtractor)(Fast|Pil)?$/, '');
  if (!Object.hasOwn(PROCESSORS, name)) throw notUnderstood(`the processor ${describe(type)}`);
  return name;
}

/** Whether a key that this processor does not read leaves the image as it would be without. */
function isIdle(key: string, value: unknown, name: string): boolean {
  if (key === 'do_flip_channels') return value === (name === 'MobileViT');
  // These pad to the largest image of a batch, or to a size that another key states.
  if (key === 'do_pad') return name !== 'Image' || value === false;
  return IDLE_KEYS.has(key) || value === false || (key === 'ensure_multiple_of' && value === 1);
}

/** With the processor's defaults for what is missing or null. */
function completed(config: Config, name: string): Config {
  const defaults = { ...COMMON_DEFAULTS, ...PROCESSORS[name].defaults };
  const given = Object.entries(config).filter(([, value]) => value !== null);
  const strangers = given.filter(([key, value]) => !Object.hasOwn(defaults, key) && !isIdle(key, value, name));
  if (strangers.length > 0) throw notUnderstood(strangers.map(([key]) => describe(key)).join(' and '));
  return { ...defaults, ...Object.fromEntries(given) };
}

const isOn = (config: Config, key: string): boolean => boolean(config[key] ?? false, key);

function preprocessingOf(config: Config, name: string): Preprocessing {
  const scale = isOn(config, 'do_rescale') ? finite(config.rescale_factor, 'rescale_factor') : 1;
  // It never normalises, whatever its file says.
  if (name === 'MobileViT') return { scale, channelOrder: isOn(config, 'do_flip_channel_order') ? 'bgr' : 'rgb' };
  const perChannel = (key: string): number[] => [config[key]].flat().map((value) => finite(value, key));
  const normalises = isOn(config, 'do_normalize');
  // EfficientNet's may subtract 1 before it normalises, and divide by the deviation once more.
  const offset = Number(isOn(config, 'do_rescale') && isOn(config, 'rescale_offset'));
  const divisions = Number(normalises) + Number(isOn(config, 'include_top'));
  const mean = (normalises ? perChannel('image_mean') : [0]).map((value) => value + offset);
  const std = divisions > 0 ? perChannel('image_std').map((value) => value ** divisions) : [1];
  const plain = (values: number[]) => (values.length === 1 ? values[0] : values);
  return preprocessingSteps({ scale, mean: plain(mean), std: plain(std) }, 'its preprocessing');
}

type Sizing = Pick<Framing, 'size' | 'within' | 'shortSide' | 'longSide'>;

/** From a number, a height and a width, or an object of named sides. */
function sizingOf(config: Config, key: string, isSquare = true): Sizing {
  const value = config[key];
  if (typeof value === 'number') {
    const side = imageSide(value, key);
    if (isSquare) return { size: [side, side] };
    return { shortSide: side, longSide: optional(imageSide)(config.max_size || undefined, 'max_size') };
  }
  const isPair = Array.isArray(value) && value.length === 2;
  const sides: Config = isPair ? { height: value[0] as unknown, width: value[1] as unknown } : plainObject(value, key);
  const side = (name: string): number => imageSide(sides[name], `${key}.${name}`);
  const names = Object.keys(sides).filter((name) => sides[name] !== null);
  switch (names.sort().join()) {
    case 'height,width':
      return { size: [side('height'), side('width')] };
    case 'max_height,max_width':
      return { within: [side('max_height'), side('max_width')] };
    case 'shortest_edge':
      return { shortSide: side('shortest_edge') };
    case 'longest_edge,shortest_edge':
      return { shortSide: side('shortest_edge'), longSide: side('longest_edge') };
    default:
      throw notUnderstood(`a ${key} of ${describe(names)}`);
  }
}

const sidesOf = (config: Config, key: string): number[] =>
  sizingOf(config, key).size ?? refuse(key, 'a height and a width', config[key]);

/** The resizing step, which in some processors leaves a margin for a crop. */
function resizingOf(config: Config, name: string): Omit<Framing, 'filter'> {
  if (name === 'Image' && typeof config.size === 'number') {
    throw notUnderstood('a size of one number and no processor that tells which side it is');
  }
  const sizing = sizingOf(config, 'size', isOn(config, 'default_to_square'));
  const { size, shortSide } = sizing;
  const enlarged = (side: number) => Math.floor(side / cropShare(config.crop_pct, 'crop_pct'));
  switch (name) {
    case 'ConvNext': {
      if (!shortSide) return refuse('size', 'a shortest_edge', config.size);
      const square = [shortSide, shortSide];
      return shortSide < LEAST_UNCROPPED_SIDE ? { shortSide: enlarged(shortSide), crop: square } : { size: square };
    }
    case 'PoolFormer':
      if (size && size[0] !== size[1]) return { size: size.map(enlarged) };
      return { shortSide: enlarged(imageSide(shortSide ?? size?.[0], 'size')) };
    case 'Levit':
      return shortSide ? { shortSide: Math.floor(LEVIT_MARGIN * shortSide) } : sizing;
    case 'Yolos':
      return shortSide ? { ...sizing, step: YOLOS_PATCH_SIDE } : sizing;
    default:
      return sizing;
  }
}

function framingOf(config: Config, name: string): Framing {
  const filter = FILTERS.find((_, number) => number === config.resample);
  if (!filter) throw notUnderstood(`the resample ${describe(config.resample)}`);
  const framing: Framing = { filter, ...(isOn(config, 'do_resize') && resizingOf(config, name)) };
  // Old files for ConvNeXt ask for the crop that it makes anyway.
  if (isOn(config, 'do_center_crop') && (config.crop_size || !framing.crop))
    framing.crop = sidesOf(config, 'crop_size');
  // A detector's boxes are shares of the padded image if it was trained with the padding, and else of the photo.
  const pads = config.pad_size && (config.do_pad ?? name !== 'RTDetr');
  if (pads && sidesOf(config, 'pad_size').join() !== framing.size?.join()) throw notUnderstood('"pad_size"');
  return framing;
}

/** `modelType` is that of the config.json. */
export function readProcessor(given: Config, modelType: unknown): Processing {
  const name = processorName(given, modelType);
  const config = completed(given, name);
  return { preprocessing: preprocessingOf(config, name), framing: framingOf(config, name) };
}
