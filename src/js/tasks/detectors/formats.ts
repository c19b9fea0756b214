// The table of detector families, and the choice among them. Shapes and values can rule a family out, but only a
// statement rules one in: an option, the file's metadata or hash, or a preprocessing where one family is left.
import { oneOf } from '../../checks/check.js';
import { elementCount } from '../../checks/tensor.js';
import { ConvletError } from '../../errors.js';
import type { Core } from '../../model/core.js';
import { inputSize, type OpenedFile, unfitModel, unknownFile } from '../open.js';
import { imageFeed, infer } from '../task.js';
import type { DetectorFormat } from '../types.js';
import type { Family } from './family.js';
import { ultraFace } from './ultraface.js';
import { decodedYolox, yolov5, yolov8, yolox } from './yolo.js';

export const FAMILIES: Record<DetectorFormat, Family> = {
  yolov5,
  yolov8,
  yolox,
  'yolox-decoded': decodedYolox,
  ultraface: ultraFace,
};

export const DETECTOR_FORMAT_NAMES = Object.keys(FAMILIES) as DetectorFormat[];
export const detectorFormat = oneOf(...DETECTOR_FORMAT_NAMES);

export const CANVAS_GREY = 114;

export interface Match {
  format: DetectorFormat;
  family: Family;
  size: [height: number, width: number, channels: number];
  classes: number;
}

/** Undefined if the model's outputs are not the family's. Looking at their values takes one run. */
async function match(given: Core, format: DetectorFormat, checksValues = true): Promise<Match | undefined> {
  const family = FAMILIES[format];
  const preprocessing = given.traits.preprocessing ?? family.preprocessing;
  const core = { ...given, traits: { ...given.traits, preprocessing } };
  const size = inputSize(core, family.size);
  const sides = [size[0], size[1]] as const;
  const { shapes } = await core.link.ask('analyzeForward', [imageFeed(core, size)]);
  const outputShapes = core.facts.outputs.map(({ name }) => shapes.get(name) ?? []);
  const classes = family.classes(outputShapes, sides);
  if (classes === 0) return undefined;
  if (checksValues) {
    const blank = { data: new Uint8Array(elementCount(size)).fill(CANVAS_GREY), shape: size };
    if (!family.isPlausible(await infer(core, blank, outputShapes.length), sides)) return undefined;
  }
  return { format, family, size, classes };
}

/** A model of a free size may fail at another family's size, which rules that family out. */
function ruleOut(error: unknown): undefined {
  if (error instanceof ConvletError && error.code === 'SHAPE_MISMATCH') return undefined;
  throw error;
}

const listed = (matches: Match[]): string =>
  matches.map(({ format, family, classes }) => `'${format}' (${family.summary}; classes: ${classes})`).join(' or ');

export async function chooseFamily({ model, core, settings, isTrusted }: OpenedFile): Promise<Match> {
  const stated = settings.format && detectorFormat(settings.format, "The model's format");
  const found = stated && (await match(core, stated, !isTrusted));
  if (found) return found;

  const others = DETECTOR_FORMAT_NAMES.filter((format) => format !== stated);
  const tried = await Promise.all(others.map((format) => match(core, format).catch(ruleOut)));
  const matches = tried.filter((candidate) => candidate !== undefined);
  if (matches.length === 0) {
    throw unfitModel(model, 'a detector whose outputs hold what those of YOLOv5, YOLOv8, YOLOX or UltraFace do');
  }
  const answer = `Its outputs fit ${listed(matches)}. If it is such a model, say so with the \`format\` option.`;
  if (stated) throw new ConvletError('INVALID_OPTION', `The model does not have the format '${stated}'. ${answer}`);
  if (matches.length === 1 && core.traits.preprocessing) return matches[0];
  throw unknownFile('which family of detectors it is of', answer);
}
