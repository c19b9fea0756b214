// Finds where to cut any image model, from its graph alone: for one vector that describes the image, or for a map of
// features at each depth. A poor choice costs accuracy, but cannot make a result wrong, since the head learns on it.
import { elementCount } from '../../checks/tensor.js';
import { ConvletError } from '../../errors.js';
import { descendants, type GraphNode, isLinear, nodesBehind, type Survey } from './survey.js';

export interface FeatureMap {
  tensor: string;
  height: number;
  width: number;
  channels: number;
  /** Set for a transformer's tokens: how many, such as a class token, come before those of the image's patches. */
  leadingTokens?: number;
}

/** A last linear node, which turns features into the model's own answers. */
export interface Predictor {
  node: GraphNode;
  input: string;
  units: number;
}

const IMAGENET_CLASSES = 1000;
/** DINOv2 with registers has five. */
const MOST_LEADING_TOKENS = 8;
/** A map with fewer channels holds answers, or hardly more than the image. */
const LEAST_CHANNELS = 8;

const RECTIFIERS_AND_NORMS = /^(Relu|Clip|HardSwish|LeakyRelu|PRelu|Gelu|Erf|Elu|Selu|Mish|Tanh|\w+Normalization)$/;
/** These pick answers out of a map, as a pose model picks its keypoints. */
const SEARCHES = /^(ArgMax|TopK|GatherND|NonMaxSuppression)$/;

/** The scale and the zero point of dynamic quantisation, which have no axes, do not count. */
const varyingInputs = ({ varying, shapes }: Survey, { inputs }: GraphNode): string[] =>
  inputs.filter((name) => varying.has(name) && shapes.get(name)?.length !== 0);

/** The floats that a tensor was quantised from, or else the tensor. */
function unrounded({ nodes }: Survey, tensor: string): string {
  const maker = nodes.find(({ outputs }) => outputs[0] === tensor);
  return maker?.opType.endsWith('QuantizeLinear') ? maker.inputs[0] : tensor;
}

/** YOLO since version 8 decodes the four sides of its boxes with a fixed convolution, over the bins of each. */
const decodesBoxes = ({ shapes }: Survey, { opType, outputs }: GraphNode): boolean =>
  opType.includes('Conv') && shapes.get(outputs[0])?.slice(1, 3).join() === '1,4';

const hasWeights = (survey: Survey, node: GraphNode): boolean =>
  isLinear(node) && varyingInputs(survey, node).length === 1 && !decodesBoxes(survey, node);

/** A model that gives features has none: its last linear nodes are followed by activations, norms or residual sums. */
export function findPredictors(survey: Survey): Predictor[] {
  const { nodes, shapes } = survey;
  const weighted = nodes.filter((node) => hasWeights(survey, node));
  const read = weighted.flatMap((node) => varyingInputs(survey, node));
  const inner = new Set(nodesBehind(nodes, read));
  return weighted.flatMap((node) => {
    if (inner.has(node)) return [];
    const after = descendants(nodes, node.outputs);
    const later = nodes.filter(({ inputs }) => inputs.some((name) => after.has(name)));
    const units = shapes.get(node.outputs[0])!.at(node.opType.includes('Conv') ? 1 : -1)!;
    const makesFeatures = (other: GraphNode): boolean =>
      RECTIFIERS_AND_NORMS.test(other.opType) ||
      (/^(Add|Mul)$/.test(other.opType) && varyingInputs(survey, other).length === 2);
    const classifies = units === IMAGENET_CLASSES || later.some(({ opType }) => opType.endsWith('Softmax'));
    const isSearched = later.some(({ opType }) => SEARCHES.test(opType));
    return classifies || isSearched || !later.some(makesFeatures)
      ? [{ node, input: unrounded(survey, varyingInputs(survey, node)[0]), units }]
      : [];
  });
}

/** The nodes that work on the image and come before any predictor. */
function featureNodes(survey: Survey): GraphNode[] {
  const answers = descendants(
    survey.nodes,
    findPredictors(survey).flatMap(({ node }) => node.outputs),
  );
  return survey.nodes.filter(({ outputs: [tensor] }) => survey.varying.has(tensor) && !answers.has(tensor));
}

interface MadeMap extends FeatureMap {
  node: GraphNode;
  /** How often the image's height has been halved. */
  level: number;
}

/** What convolutions give, and what follows from that with its axes in place. In the order of the graph. */
function findMaps({ shapes, size }: Survey, nodes: GraphNode[]): Map<string, MadeMap> {
  const maps = new Map<string, MadeMap>();
  for (const node of nodes) {
    // Its bytes have another scale for each image, so the floats stand for them.
    const source = node.opType === 'DynamicQuantizeLinear' && maps.get(node.inputs[0]);
    if (source) {
      maps.set(node.outputs[0], source);
      continue;
    }
    const keepsAxes = !/^(Transpose|Reshape)$/.test(node.opType) && node.inputs.some((name) => maps.has(name));
    if (!keepsAxes && !node.opType.includes('Conv')) continue;
    // Other nodes' further outputs, such as a dropout's mask, hold no features.
    for (const tensor of node.opType === 'Split' ? node.outputs : node.outputs.slice(0, 1)) {
      const [, channels, height, width, ...more] = shapes.get(tensor) ?? [];
      if (!(height > 1 && width > 1) || more.length > 0) continue;
      maps.set(tensor, { tensor, channels, height, width, node, level: Math.round(Math.log2(size[0] / height)) });
    }
  }
  return maps;
}

/** Steps back from the wide inside of an inverted residual block to the block's narrow input, and past padding. */
function beforeExpansion(maps: Map<string, MadeMap>, map: MadeMap): MadeMap {
  const sourceOf = ({ node }: MadeMap): MadeMap | undefined => maps.get(node.inputs[0]);
  if (map.node.opType === 'Pad' && sourceOf(map)) return beforeExpansion(maps, sourceOf(map)!);
  let made: MadeMap | undefined = map;
  while (made && !/^(Conv|Concat)/.test(made.node.opType)) {
    const joinsBranches: boolean = made.node.opType === 'Add' && made.node.inputs.every((name) => maps.has(name));
    made = joinsBranches ? undefined : sourceOf(made);
  }
  const source = made?.node.opType === 'Conv' ? sourceOf(made) : undefined;
  return source?.level === map.level && 2 * source.channels < map.channels ? source : map;
}

/** At each level the last map that is shrunk, and at the deepest the last wide one. */
function pyramidOf(maps: Map<string, MadeMap>): MadeMap[] {
  const all = [...maps.values()];
  const byLevel = new Map<number, MadeMap>();
  for (const { node, level } of all) {
    const source = maps.get(node.inputs[0]);
    if (source && source.level < level) byLevel.set(source.level, beforeExpansion(maps, source));
  }
  const level = all.reduce((most, map) => Math.max(most, map.level), -Infinity);
  const deepest = all.filter((map) => map.level === level);
  const channels = deepest.reduce((most, map) => Math.max(most, map.channels), 0);
  if (all.length > 0) byLevel.set(level, deepest.filter((map) => 2 * map.channels >= channels).at(-1)!);
  return [...byLevel.values()]
    .filter((map) => map.level === level || map.channels >= LEAST_CHANNELS)
    .sort((a, b) => a.level - b.level);
}

/** A transformer's tokens after a third and two thirds of its residual sums, and at its end. */
function tokenDepths(survey: Survey, nodes: GraphNode[], patches: MadeMap): FeatureMap[] {
  const { height, width, channels } = patches;
  const leadingIn = ({ outputs: [tensor] }: GraphNode): number => {
    const shape = survey.shapes.get(tensor) ?? [];
    return shape.length === 3 && shape[0] === 1 && shape[2] === channels ? shape[1] - height * width : -1;
  };
  const tokens = nodes
    .slice(nodes.indexOf(patches.node))
    .filter((node) => leadingIn(node) >= 0 && leadingIn(node) <= MOST_LEADING_TOKENS);
  const sums = tokens.filter((node) => node.opType === 'Add' && varyingInputs(survey, node).length === 2);
  if (sums.length === 0) return [];
  const chosen = [1, 2].map((thirds) => sums[Math.ceil((thirds * sums.length) / 3) - 1]);
  return [...new Set([...chosen, tokens.at(-1)!])].map((node) => ({
    tensor: node.outputs[0],
    ...{ height, width, channels },
    leadingTokens: leadingIn(node),
  }));
}

/** From the finest map to the deepest. */
export function findDepths(survey: Survey): FeatureMap[] {
  const nodes = featureNodes(survey);
  const pyramid = pyramidOf(findMaps(survey, nodes));
  if (pyramid.length === 0) {
    throw new ConvletError(
      'UNSUPPORTED',
      'The backbone has no convolution that gives a map of features, so it cannot tell where things are in a photo.',
    );
  }
  const tokens = tokenDepths(survey, nodes, pyramid.at(-1)!);
  return tokens.length > 0 ? [...pyramid.slice(0, -1), ...tokens] : pyramid;
}

const isClassifier = ({ shapes, outputs }: Survey, predictors: Predictor[]): boolean =>
  predictors.length === 1 && elementCount(shapes.get(outputs[0])!) === predictors[0].units;

/** The tensor that best describes the whole image. It is a vector, a map or a transformer's tokens. */
export function findEmbedding(survey: Survey): string {
  const predictors = findPredictors(survey);
  if (predictors.length === 0) return survey.outputs[0];
  return isClassifier(survey, predictors) ? predictors[0].input : findDepths(survey).at(-1)!.tensor;
}

/** The first wide map of that level that a convolution reads. */
function firstWideMap({ nodes }: Survey, maps: Map<string, MadeMap>, level: number): MadeMap | undefined {
  const read = nodes
    .flatMap(({ opType, inputs }) => (opType === 'Conv' && maps.get(inputs[0])) || [])
    .filter((map) => map.level === level);
  const channels = read.reduce((most, map) => Math.max(most, map.channels), 0);
  return read.find((map) => 2 * map.channels >= channels);
}

/**
 * An embedding for another job than the model's own. The last layers of a model for boxes, masks or poses keep little but
 * what that job needs, and so does a narrow hidden layer, as in Teachable Machine's head.
 */
export function findGeneralEmbedding(survey: Survey): string {
  const embedding = findEmbedding(survey);
  const predictors = findPredictors(survey);
  const maps = findMaps(survey, featureNodes(survey));
  const deepest = pyramidOf(maps).at(-1);
  if (predictors.length === 0 || !deepest) return embedding;
  if (!isClassifier(survey, predictors)) {
    return (embedding === deepest.tensor && firstWideMap(survey, maps, deepest.level)?.tensor) || embedding;
  }
  const length = elementCount(survey.shapes.get(embedding)!);
  return 4 * length < deepest.channels ? deepest.tensor : embedding;
}
