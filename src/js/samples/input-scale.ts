// Learns the scale of a model's inputs from its first training data, and compares later input with it.
import { elementCount } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { FedInputs } from '../model/feeds.js';
import { learntText, type Range, rangeText, type Traits } from '../model/traits.js';
import type { Preprocessing } from '../types.js';
import type { Extent } from './scan.js';

/** Inputs that are off by this factor are refused. Unscaled pixels are off by 255, and augmented ones by far less. */
export const GROSS_FACTOR = 16;
/** Resampling and noise overshoot a range by up to this share of it. */
const OVERSHOOT = 0.1;
/** From this many pictures on, it is no longer plausible that all are very dark, or bright all over. */
const LEAST_JUDGED_IMAGES = 16;
/** A shorter row is a list of measurements, which may well lie outside the training data's range. */
const LEAST_IMAGE_VALUES = 256;

export const isUnit = (steps: Preprocessing | null): boolean =>
  steps?.scale === 1 / 255 &&
  [steps.mean ?? 0].flat().every((mean) => mean === 0) &&
  [steps.std ?? 1].flat().every((std) => std === 1);

/** The range of the floats that this preprocessing makes of bytes. */
export function reachOf({ scale, mean = 0, std = 1 }: Preprocessing): Range {
  const ends = [0, 255 * scale].flatMap((end) => [mean].flat().flatMap((m) => [std].flat().map((s) => (end - m) / s)));
  return { min: Math.min(...ends), max: Math.max(...ends) };
}

export function isWithinReach({ min, max }: Range, steps: Preprocessing): boolean {
  const reach = reachOf(steps);
  const margin = OVERSHOOT * (reach.max - reach.min);
  return min >= reach.min - margin && max <= reach.max + margin;
}

/** Whether bytes that are all 0 or 1 stand for those values, and not for black. `isFresh`: it has taken no step. */
export function takesMasks({ inputs, preprocessing }: Traits, isFresh: boolean): boolean {
  return isUnit(preprocessing) && (inputs ? inputs.kind !== 'pixels' : isFresh);
}

export const magnitudeOf = ({ min, max }: Range): number => Math.max(-min, max);

function isFarFrom(learnt: Range, given: Range, count: number): boolean {
  const [usual, size] = [learnt, given].map(magnitudeOf);
  if (usual === 0 || size === 0) return false;
  const isTelling = count >= LEAST_JUDGED_IMAGES;
  // Noise takes one picture further below zero than a set that was merely shifted.
  const isNegative = (range: Range): boolean => range.min < -(isTelling ? 0.25 : 0.4) * usual;
  if (size > GROSS_FACTOR * usual || (learnt.min >= 0 && isNegative(given))) return true;
  return isTelling && (size < usual / GROSS_FACTOR || (isNegative(learnt) && given.min >= 0));
}

/** `extent` is that of the floats. Bytes are not checked, since the model's own preprocessing scales them. */
export function requireSameScale({ inputs }: Traits, { feed }: FedInputs, extent: Extent, where: string): void {
  const isImage = feed.shape.length === 4 || elementCount(feed.shape.slice(1)) >= LEAST_IMAGE_VALUES;
  if (!inputs || feed.pixels || !isImage || !isFarFrom(inputs, extent, feed.shape[0])) return;
  throw new ConvletError(
    'INVALID_DATA',
    `${learntText(inputs)}, but ${where} holds floats of ${rangeText(extent)}. Scale them as the training data were, ` +
      'or give pixels as bytes. If they are right, set the `checkScale` option to false in fit, evaluate or predict.',
  );
}

/** Records the scale of training data. A default preprocessing is removed if it cannot give such floats. */
export function learnScale(traits: Traits, { feed }: FedInputs, extent: Extent): void {
  const { preprocessing } = traits;
  const isMask = extent.isTwoLevel && extent.min === 0 && extent.max === (feed.pixels ? 255 : 1);
  const { min, max } = feed.pixels ? reachOf(preprocessing!) : extent;
  const known = traits.inputs;
  const kind = isMask ? 'masks' : feed.pixels ? 'pixels' : 'values';
  traits.inputs = known
    ? { kind: known.kind === 'masks' ? kind : known.kind, min: Math.min(known.min, min), max: Math.max(known.max, max) }
    : { kind, min, max };
  if (traits.assumesPreprocessing && preprocessing && !feed.pixels) {
    const isFaint =
      feed.shape[0] >= LEAST_JUDGED_IMAGES && isFarFrom(reachOf(preprocessing), traits.inputs, feed.shape[0]);
    if (isFaint || !isWithinReach(extent, preprocessing)) traits.preprocessing = null;
  }
  if (feed.pixels || !traits.preprocessing) traits.assumesPreprocessing = false;
}
