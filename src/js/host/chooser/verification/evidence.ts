// Turns the results of a job into the numbers that are compared, each with what rounding may do to it.
import type { Cursor, InferenceRequest, NetworkFacts, OptimizerSettings } from '../../../engine/module.js';
import type { Tensor } from '../../../types.js';
import { type Evidence, meanSize } from './agreement.js';

const TOLERANCE = 3e-4;
const GRADIENT_TOLERANCE = 2e-3;
// For half floats and quantised models.
const COARSE_TOLERANCE = 1e-2;
// Rounding leaves a few units in the last place of 1 where the result should be 0, as in the logarithm of a sure class.
const FLOOR = 2e-6;
const LEAST_PROBABILITY = 1e-20;
// A gradient that should be 0, as that of a bias before a batch norm, is rounding: up to this share of the largest.
const NOISE_SHARE = 1e-5;
// Adam and RMSProp divide that noise by the root of a mean square, which src/runtime/rehearsal.cpp has seeded.
const ADAPTIVE_GAIN = 1e5;

/** A parameter's variables, in the engine's order. */
export const STATE_SUBJECTS = ['update', 'gradient', 'squared gradient'];

/** Indices stay the same through most errors. So if they are all that is wanted, their scores are compared too. */
export function withScores(request: InferenceRequest, { outputs, nodes }: NetworkFacts): InferenceRequest {
  const isIndex = (tensor: string): boolean =>
    outputs.some(({ name, typeName }) => name === tensor && /int(32|64)/.test(typeName));
  const scores = nodes.findLast(({ opType }) => /^(ArgM|TopK)/.test(opType))?.inputs[0];
  const isNeeded =
    !request.stage &&
    request.wanted.length > 0 &&
    request.wanted.every(({ tensor }) => isIndex(tensor)) &&
    nodes.some((node) => node.outputs.includes(scores!));
  return isNeeded ? { ...request, wanted: [...request.wanted, { tensor: scores! }] } : request;
}

/** `names` are those of the last results. The class probabilities, if they were asked for, come before them. */
export function inferenceEvidence(
  results: Tensor[],
  names: string[],
  { outputs }: NetworkFacts,
  isCoarse: boolean,
): Evidence[] {
  return results.map(({ data }, index) => {
    const tensor = names[index - (results.length - names.length)] as string | undefined;
    let values = data instanceof Float32Array ? data : Float64Array.from(data as ArrayLike<number | bigint>, Number);
    // A sure answer hides errors in its scores, but the logarithms of its probabilities do not.
    const holdsProbabilities =
      tensor === undefined || outputs.some((port) => port.name === tensor && port.closingActivation);
    const takesLogarithms = holdsProbabilities && !isCoarse && !values.some((value) => value < 0);
    if (takesLogarithms) values = values.map((probability) => Math.log(probability + LEAST_PROBABILITY));
    const subject = tensor !== undefined ? `the tensor ${JSON.stringify(tensor)}` : 'the list of probabilities';
    return { subject, values, tolerance: isCoarse ? COARSE_TOLERANCE : TOLERANCE, floor: FLOOR };
  });
}

export function lossEvidence({ losses }: Cursor, isCoarse: boolean): Evidence[] {
  return losses.flatMap((figures) =>
    Object.entries(figures).map(([name, value]) => ({
      subject: `the ${name}`,
      values: Float64Array.of(value),
      tolerance: isCoarse ? COARSE_TOLERANCE : TOLERANCE,
      floor: FLOOR,
    })),
  );
}

/** `before` and `after` have a sketch of each variable, around one step whose loss was `loss`. */
export function stateEvidence(
  [before, after]: Float64Array[][],
  { parameters }: NetworkFacts,
  { type }: OptimizerSettings,
  loss: number,
  isCoarse: boolean,
): Evidence[] {
  // The gradient of a loss near 0 is a difference of nearly equal numbers.
  const tolerance = (isCoarse ? COARSE_TOLERANCE : GRADIENT_TOLERANCE) + FLOOR / (Math.abs(loss) + FLOOR);
  const largest = STATE_SUBJECTS.map(() => 0);
  const states = after.map((sketch, variable) => {
    const kind = variable % STATE_SUBJECTS.length;
    const { layer, role, isStatistic } = parameters[(variable - kind) / STATE_SUBJECTS.length];
    const values = kind > 0 || isStatistic ? sketch : sketch.map((value, i) => value - before[variable][i]);
    if (!isStatistic) largest[kind] = Math.max(largest[kind], meanSize(values));
    const subject = `the ${STATE_SUBJECTS[kind]} of ${JSON.stringify(`${layer}/${role}`)}`;
    return { subject, values, kind, isStatistic, rounding: FLOOR * meanSize(sketch) };
  });
  return states.map(({ subject, values, kind, isStatistic, rounding }) => {
    const isDivided = kind === 0 || (kind === 1 && type === 'rmsprop');
    const scale = isStatistic ? 1 : largest[kind] + (isDivided ? ADAPTIVE_GAIN * largest[2] : 0);
    return { subject, values, tolerance, floor: rounding + NOISE_SHARE * scale };
  });
}
