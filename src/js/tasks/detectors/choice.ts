// Chooses a detector's family. Shapes and values can rule one out, but only a statement rules one in: an option, the file's
// metadata, hash or signature, the files beside it, or a preprocessing where one family is left.
import { elementCount } from '../../checks/tensor.js';
import { ConvletError } from '../../errors.js';
import type { ByteTensor } from '../../images/prepare.js';
import type { Core } from '../../model/core.js';
import { takesPlanar } from '../../model/feeds.js';
import type { FloatTensor, Tensor } from '../../types.js';
import { nominalSize } from '../framing.js';
import { inputSize, type OpenedFile, unfitModel, unknownFile, withAnyPreprocessing } from '../open.js';
import { sideFeeds, withoutSideInputs } from '../side-inputs.js';
import { imageFeed, infer } from '../task.js';
import type { DetectorFormat } from '../types.js';
import { hasDeimSignature } from './detr.js';
import type { Decoder, Evidence, Family } from './family.js';
import { CANVAS_GREY, DETECTOR_FORMAT_NAMES, detectorFormat, FAMILIES } from './formats.js';
import { POST_PROCESSOR_NOTE } from './lists.js';

export interface Match {
  format: DetectorFormat;
  family: Family & Decoder;
  size: [height: number, width: number, channels: number];
}

const asFloats = ({ data, shape }: Tensor): FloatTensor => ({
  data: data instanceof Float32Array ? data : Float32Array.from(data as ArrayLike<number | bigint>, Number),
  shape,
});

/** All of them, with classes and counts as floats too. */
export async function outputsFor(core: Core, image: ByteTensor): Promise<FloatTensor[]> {
  return (await infer(core, image, core.facts.outputs.length)).map(asFloats);
}

function outputsForBlank(core: Core, shape: number[]): Promise<FloatTensor[]> {
  return outputsFor(core, { data: new Uint8Array(elementCount(shape)).fill(CANVAS_GREY), shape });
}

/** Empty for a graph that has sizes which depend on its data. */
async function tensorShapesOf(core: Core, size: number[]): Promise<Map<string, number[]>> {
  const feeds = [imageFeed(core, size), ...sideFeeds(core, size).map(({ feed }) => feed)];
  try {
    return (await core.link.ask('analyzeForward', feeds)).shapes;
  } catch (error) {
    if (error instanceof ConvletError && error.code === 'UNSUPPORTED') return new Map();
    throw error;
  }
}

/** Families ask the same of a model, and each answer can take seconds. */
function remembering<T>(ask: (core: Core, size: number[]) => Promise<T>): typeof ask {
  const answers = new Map<string, Promise<T>>();
  return (core, size) => {
    const key = JSON.stringify([size, core.traits.preprocessing]);
    if (!answers.has(key)) answers.set(key, ask(core, size));
    return answers.get(key)!;
  };
}

/** The function gives undefined if the model's outputs are not the family's. Looking at their values takes one run. */
function matcherOf({ core: given, settings }: OpenedFile) {
  const [analyse, runBlank] = [remembering(tensorShapesOf), remembering(outputsForBlank)];
  const anyCore = withAnyPreprocessing(given);
  const { facts, traits } = given;

  return async (format: DetectorFormat, checksValues = true): Promise<Match | undefined> => {
    const family = FAMILIES[format];
    const framing = settings.framing ?? family.framing;
    const size = inputSize(given, framing ? nominalSize(framing) : family.size);
    const tensorShapes = await analyse(anyCore, size);
    const known = facts.outputs.flatMap(({ name }) => (tensorShapes.has(name) ? [tensorShapes.get(name)!] : []));
    const evidence: Evidence = {
      size: [size[0], size[1]],
      shapes:
        known.length === facts.outputs.length ? known : (await runBlank(anyCore, size)).map(({ shape }) => [...shape]),
      tensorShapes,
      facts,
      notes: traits.notes,
      takesPlanar: takesPlanar(withoutSideInputs(given)) ?? true,
      keypointShape: settings.keypointShape,
    };
    const decoder = family.decoderFor(evidence);
    if (!decoder) return undefined;
    if (checksValues && decoder.isPlausible) {
      const preprocessing = traits.preprocessing ?? family.preprocessing(facts) ?? null;
      const core = withAnyPreprocessing({ ...given, traits: { ...traits, preprocessing } });
      if (!decoder.isPlausible(await runBlank(core, size), evidence.size)) return undefined;
    }
    return { format, family: { ...family, ...decoder }, size };
  };
}

/** The formats that something states, of which the outputs fit one at most. */
function statedFormats({ core, settings, formats }: OpenedFile): readonly DetectorFormat[] {
  if (settings.format) return [detectorFormat(settings.format, "The model's format")];
  if (Object.hasOwn(core.traits.notes, POST_PROCESSOR_NOTE)) return ['ssd'];
  return formats ?? (hasDeimSignature(core.facts) ? ['deim'] : []);
}

/** A model of a free size may fail at another family's size, which rules that family out. */
function ruleOut(error: unknown): undefined {
  if (error instanceof ConvletError && error.code === 'SHAPE_MISMATCH') return undefined;
  throw error;
}

function matchText({ format, family: { summary, classes } }: Match): string {
  return `'${format}' (${summary}${classes === undefined ? '' : `; classes: ${classes}`})`;
}

export async function chooseFamily(opened: OpenedFile): Promise<Match> {
  const { model, core, settings, isTrusted } = opened;
  const [match, stated] = [matcherOf(opened), statedFormats(opened)];
  for (const format of stated) {
    const found = await match(format, !isTrusted);
    if (found) return found;
  }

  const others = DETECTOR_FORMAT_NAMES.filter((format) => !stated.includes(format));
  const tried = await Promise.all(others.map((format) => match(format).catch(ruleOut)));
  const matches = tried.filter((candidate) => candidate !== undefined);
  if (matches.length === 0) {
    const poses = settings.keypointShape ? 'with those keypoints' : 'for poses, with the `keypointShape` option';
    throw unfitModel(
      model,
      `a detector whose outputs hold what those of YOLO (${poses}), DETR, SSD, YOLOX or UltraFace do`,
    );
  }
  const answer = `Its outputs fit ${matches.map(matchText).join(' or ')}. If it is such a model, say so with the \`format\` option.`;
  if (stated.length > 0) {
    const names = stated.map((format) => `'${format}'`).join(' or ');
    throw new ConvletError('INVALID_OPTION', `The model does not have the format ${names}. ${answer}`);
  }
  if (matches.length === 1 && core.traits.preprocessing && !matches[0].family.hasLookalikes) return matches[0];
  throw unknownFile('which family of detectors it is of', answer);
}
