// The DETR families. Each of a fixed number of queries predicts one box, as shares of the input's sides, and scores.
import { RECIPES } from '../../checks/preprocessing.js';
import type { NetworkFacts } from '../../engine/module.js';
import type { Preprocessing } from '../../types.js';
import { TARGET_SIDE, TARGET_SIZES } from '../side-inputs.js';
import {
  aroundCentre,
  type Candidate,
  type Evidence,
  type Family,
  indexOfLargest,
  inPixels,
  isProbability,
  rowsOf,
} from './family.js';
import { isIndex } from './lists.js';
import { ULTRALYTICS } from './yolo.js';

type Scored = Pick<Candidate, 'index' | 'score'>;

const outputNamed = ({ outputs }: NetworkFacts, pattern: RegExp): number =>
  outputs.findIndex(({ name }) => pattern.test(name));

/** Which outputs have the logits and the boxes: by the names that transformers gives them, or else by their shapes. */
function queryOutputs({ facts, shapes }: Evidence): [logits: number, boxes: number] | undefined {
  let [logits, boxes] = [/^(pred_)?logits$/, /^(pred_boxes|boxes|dets)$/].map((name) => outputNamed(facts, name));
  if (shapes.length === 2) {
    const couldBeBoxes = shapes.map((shape) => shape[2] === 4);
    if (boxes < 0 && couldBeBoxes[0] !== couldBeBoxes[1]) boxes = couldBeBoxes.indexOf(true);
    // An output that is named for scores has had its sigmoid or softmax.
    if (logits < 0 && boxes >= 0 && !/score|prob/i.test(facts.outputs[1 - boxes].name)) logits = 1 - boxes;
  }
  if (logits < 0 || boxes < 0 || shapes[logits].length !== 3) return undefined;
  return shapes[boxes].join() === [...shapes[logits].slice(0, 2), 4].join() ? [logits, boxes] : undefined;
}

/** `scoresOf` gives the classes that one query may stand for, of those that reach the threshold. */
function queryDecoder(spareLogits: number, scoresOf: (logits: Float32Array, threshold: number) => Scored[]) {
  return (evidence: Evidence): ReturnType<Family['decoderFor']> => {
    const found = queryOutputs(evidence);
    if (!found) return undefined;
    const [logits, boxes] = found;
    const classes = evidence.shapes[logits][2] - spareLogits;
    if (classes < 1) return undefined;
    const isNamed = evidence.facts.outputs[boxes].name === 'pred_boxes';
    return {
      classes,
      // These models are large, so the name saves a run.
      isPlausible: isNamed
        ? undefined
        : (outputs) => outputs[boxes].data.every(isProbability) && !outputs[logits].data.every(isProbability),
      decode(outputs, [height, width], threshold) {
        const places = rowsOf(outputs[boxes]).map((box) => inPixels(aroundCentre(box), [width, height]));
        return rowsOf(outputs[logits])
          .flatMap((row, query) => scoresOf(row, threshold).map((scored) => ({ ...scored, corners: places[query] })))
          .sort((a, b) => b.score - a.score)
          .slice(0, places.length);
      },
    };
  };
}

/** The last logit is for "no object". */
function bestOfSoftmax(logits: Float32Array, threshold: number): Scored[] {
  const index = indexOfLargest(logits.subarray(0, -1));
  const score = 1 / logits.reduce((sum, logit) => sum + Math.exp(logit - logits[index]), 0);
  return score >= threshold ? [{ index, score }] : [];
}

const eachSigmoid = (logits: Float32Array, threshold: number): Scored[] =>
  Array.from(logits, (logit, index) => ({ index, score: 1 / (1 + Math.exp(-logit)) })).filter(
    ({ score }) => score >= threshold,
  );

const STRETCHED = { size: [640, 640], imageFit: 'stretch', maxOverlap: 1, hasLookalikes: true } as const;

export const detr: Family = {
  summary: 'DETR and YOLOS',
  ...STRETCHED,
  preprocessing: () => RECIPES.imagenet.steps,
  framing: { filter: 'bilinear', shortSide: 800, longSide: 1333 },
  threshold: 0.5,
  decoderFor: queryDecoder(1, bestOfSoftmax),
};

export const rtDetr: Family = {
  summary: 'RT-DETR and D-FINE',
  ...STRETCHED,
  preprocessing: () => RECIPES.unit.steps,
  threshold: 0.5,
  decoderFor: queryDecoder(0, eachSigmoid),
};

/** A row has a centre and a size, and then each class's score; or in later versions the best score and its class. */
export const ultralyticsRtDetr: Family = {
  summary: "Ultralytics's RT-DETR",
  ...ULTRALYTICS,
  ...STRETCHED,
  decoderFor({ shapes: [shape, ...others] }) {
    if (others.length > 0 || shape.length !== 3 || shape[2] < 5) return undefined;
    // Two classes have that shape too, but their scores are not all whole numbers.
    const mayBeList = shape[2] === 6;
    const isList = (rows: Float32Array[]) => mayBeList && rows.every((row) => isIndex(row[5]));
    return {
      classes: mayBeList ? undefined : shape[2] - 4,
      isPlausible([output]) {
        const rows = rowsOf(output);
        const end = isList(rows) ? 5 : shape[2];
        return rows.every((row) => row.subarray(0, end).every(isProbability));
      },
      decode([output], [height, width], threshold) {
        const rows = rowsOf(output);
        const hasClasses = isList(rows);
        return rows
          .map((row) => {
            const index = hasClasses ? row[5] : indexOfLargest(row.subarray(4));
            const corners = inPixels(aroundCentre(row), [width, height]);
            return { index, score: row[hasClasses ? 4 : 4 + index], corners };
          })
          .filter(({ score }) => score >= threshold);
      },
    };
  },
};

/** Whether it has the inputs and outputs that the exporters of RT-DETR, D-FINE and DEIM give a model. */
export const hasDeimSignature = (facts: NetworkFacts): boolean =>
  facts.inputs.some(({ name }) => name === TARGET_SIZES) &&
  [/^labels$/, /^boxes$/, /^scores$/].every((name) => outputNamed(facts, name) >= 0);

/** DEIMv2 normalises for its vision transformers, and not for HGNet; nor do the others for HGNet or ResNet. */
function byBackbone({ nodes }: NetworkFacts): Preprocessing | undefined {
  const has = (module: RegExp) => nodes.some(({ inputs }) => inputs.some((name) => module.test(name)));
  if (has(/backbone[./](dinov3|sta)[./]/)) return RECIPES.imagenet.steps;
  return has(/backbone[./](stem|res_layers)[./]/) ? RECIPES.unit.steps : undefined;
}

/** The scores are the best of a sigmoid that has a column for each class. */
function classesBehindScores({ facts: { nodes }, tensorShapes }: Evidence): number | undefined {
  const sourceOf = (tensor?: string) => nodes.find(({ outputs }) => outputs.includes(tensor!));
  const best = sourceOf('scores');
  const sigmoid = sourceOf(sourceOf(best?.inputs[0])?.inputs[0]);
  if (best?.opType !== 'TopK' || sigmoid?.opType !== 'Sigmoid') return undefined;
  return tensorShapes.get(sigmoid.outputs[0])?.[2];
}

/** The graph picks the best pairs of query and class, and scales their corners to its second input. */
export const deim: Family = {
  summary: "DEIM, and RT-DETR and D-FINE from their authors' exporters",
  ...STRETCHED,
  preprocessing: byBackbone,
  threshold: 0.4,
  decoderFor(evidence) {
    if (!hasDeimSignature(evidence.facts)) return undefined;
    const [labels, boxes, scores] = [/^labels$/, /^boxes$/, /^scores$/].map((name) =>
      outputNamed(evidence.facts, name),
    );
    const { shapes } = evidence;
    if ([labels, scores].some((at) => [...shapes[at], 4].join() !== shapes[boxes].join())) return undefined;
    return {
      classes: classesBehindScores(evidence),
      decode: (outputs, [height, width], threshold) =>
        rowsOf(outputs[boxes])
          .map((box, row) => ({
            index: outputs[labels].data[row],
            score: outputs[scores].data[row],
            corners: inPixels(box, [width / TARGET_SIDE, height / TARGET_SIDE]),
          }))
          .filter(({ score }) => score >= threshold),
    };
  },
};
