// Starts a new run: puts a recipe's head on a backbone, and plans the phases of its training.
import type { LayerEntry } from '../../engine/module.js';
import { ConvletError } from '../../errors.js';
import { type Core, cores, isQuantized } from '../../model/core.js';
import { imageInputShape } from '../../model/feeds.js';
import type { Model } from '../../types.js';
import { borderOf, lastBlocks, valueCount } from '../backbones/border.js';
import { findDepths } from '../backbones/cuts.js';
import type { BackboneFile } from '../backbones/open.js';
import { type GraphNode, nodesBehind, type Size, type Survey, surveyGraph } from '../backbones/survey.js';
import { FEATURE_BYTES } from './features.js';
import { HeadWriter } from './head-writer.js';
import { ADAMW, clamp, type Head, type Recipe } from './recipe.js';
import type { Phase, RunRecord } from './record.js';
import type { Split } from './split.js';
import type { PhotoTrainingOptions } from './types.js';

const USUAL_SIDE_STEP = 32;
/** Beyond this for one photo, fine-tuning takes hours on a processor, and has to be asked for. */
const MOST_FLOPS_TO_FINE_TUNE = 4e9;
const FINE_TUNING_RATE = 2e-3;

// Adam moves every weight by about its rate, whatever its size. So a pretrained layer's rate is made to follow the size
// of its weights, which varies widely where batch norms are folded in. These are its rate over its mean magnitude.
const PRETRAINED_HEAD_SPEED = 0.012;
const BACKBONE_SPEED = 0.005;
const TRANSFORMER_SPEED = 0.001;
/** The scales of norms, which are near 1, count as no larger than this. */
const LARGEST_MAGNITUDE = 0.3;

export interface NewRun {
  model: Model;
  plan: Pick<RunRecord, 'outputs' | 'fixed' | 'phases'>;
}

/** A classifier's backbone keeps a size that its file fixes. For boxes and masks it does only if it fails at a better one. */
async function surveyBackbone(core: Core, wanted: Size, recipe: Recipe, isStated: boolean): Promise<Survey> {
  const [height, width] = imageInputShape(core);
  if (height === null || width === null) return surveyGraph(core, wanted);
  if (recipe.describesWholePhotos && !isStated) return surveyGraph(core, [height, width]);
  return surveyGraph(core, wanted).catch((error: unknown) => {
    if (!(error instanceof ConvletError) || error.code !== 'SHAPE_MISMATCH') throw error;
    if (!isStated) return surveyGraph(core, [height, width]);
    const advice = `The backbone is made for ${height}x${width}, and fails at ${wanted.join('x')}. Leave out the \`size\` option.`;
    throw new ConvletError('SHAPE_MISMATCH', `${advice} ${error.message}`);
  });
}

/** For each layer with weights, the mean magnitude of its first. */
async function magnitudesOf({ link, facts }: Core): Promise<Map<string, number>> {
  const weights = await link.ask('weights', facts.parameters.length);
  const magnitudes = new Map<string, number>();
  for (const [index, { layer }] of facts.parameters.entries()) {
    if (magnitudes.has(layer)) continue;
    const values = weights[index];
    let sum = 0;
    for (let at = 0; at < values.length; at++) sum += Math.abs(values[at]);
    magnitudes.set(layer, clamp(sum / values.length, LARGEST_MAGNITUDE / 100, LARGEST_MAGNITUDE));
  }
  return magnitudes;
}

/** Divides stated epochs between the phases as the defaults are. */
function epochsOf(usual: [number, number], stated?: number): [number, number] {
  if (stated === undefined) return usual;
  const share = Math.round((stated * usual[0]) / (usual[0] + usual[1]));
  const first = Math.max(Math.min(share, stated - Math.sign(usual[1])), 1);
  return [first, stated - first];
}

interface Planning {
  recipe: Recipe;
  split: Split;
  options: PhotoTrainingOptions;
  featureBudget: number;
}

/** `frozenUpTo` are the tensors at which the backbone ends. */
async function planPhases(
  core: Core,
  survey: Survey,
  head: Head,
  added: Set<string>,
  frozenUpTo: string[],
  planning: Planning,
) {
  const { recipe, split, options, featureBudget } = planning;
  const layersOf = (nodes: Iterable<GraphNode>): LayerEntry[] => {
    const names = new Set(Array.from(nodes, ({ name }) => name));
    return core.layers.filter((layer) => !head.fixed?.includes(layer.name) && layer.nodes.some((n) => names.has(n)));
  };
  const backbone = new Set(nodesBehind(survey.nodes, frozenUpTo));
  const own = new Set(survey.nodes.filter((node) => !backbone.has(node)));
  const flops = survey.flops([...backbone]);
  const isFixed = isQuantized(core.facts);
  if (isFixed && options.fineTune) {
    throw new ConvletError('INVALID_OPTION', 'A quantised backbone cannot learn. Leave out the `fineTune` option.');
  }
  const fineTunes = options.fineTune ?? (recipe.fineTunes && !isFixed && flops < MOST_FLOPS_TO_FINE_TUNE);
  const epochs = epochsOf(recipe.epochsFor(split.training.length, fineTunes), options.epochs);
  const hasPretrainedLayers = epochs[1] > 0 || head.inherited !== undefined;
  const magnitudes = hasPretrainedLayers ? await magnitudesOf(core) : new Map<string, number>();

  /** Layers with equal rates share their factors in the engine, so the multiples are powers of two. */
  function ratesOf(nodes: Iterable<GraphNode>, speed: number, rate: number): Record<string, number> {
    const multipleOf = (name: string): number => {
      const isNew = added.has(name) && !head.inherited?.includes(name);
      return isNew || !magnitudes.has(name) ? 1 : 2 ** Math.round(Math.log2((speed * magnitudes.get(name)!) / rate));
    };
    return Object.fromEntries(layersOf(nodes).map(({ name }) => [name, multipleOf(name)]));
  }
  const newNodes = new Set(layersOf(own).flatMap(({ name, nodes }) => (added.has(name) ? nodes : [])));
  const trainingNodes = [...own]
    .filter(({ name, opType }) => newNodes.has(name) && (opType === 'BatchNormalization' || opType === 'Dropout'))
    .map(({ name }) => name);

  const border = borderOf(survey, own);
  const fitting = featureBudget / (FEATURE_BYTES * valueCount(survey, border)) - split.validation.length;
  const room = recipe.describesWholePhotos ? Infinity : Math.floor(fitting / split.training.length);
  const views = Math.min(recipe.viewsFor(split, flops), room);
  // Views that would each be seen only once or twice, or one alone for all epochs, are better drawn anew.
  const isWorthCaching = recipe.describesWholePhotos || (views >= 2 && epochs[0] >= 4);
  const phases: Phase[] = [
    {
      name: 'head',
      epochs: epochs[0],
      border,
      rates: ratesOf(own, PRETRAINED_HEAD_SPEED, head.optimizer.learningRate),
      trainingNodes,
      optimizer: head.optimizer,
      views: isWorthCaching ? Math.min(views, Math.ceil(epochs[0] / 2)) : 0,
    },
  ];
  if (epochs[1] === 0) return phases;

  const thawed = lastBlocks(survey, own, recipe.thawedShare);
  const hasAttention = thawed.some(({ opType }) => opType === 'Softmax');
  // A dense layer on an embedding has already found its weights.
  const rate = recipe.describesWholePhotos ? FINE_TUNING_RATE / 10 : FINE_TUNING_RATE;
  const rates = {
    ...ratesOf(thawed, hasAttention ? TRANSFORMER_SPEED : BACKBONE_SPEED, rate),
    ...ratesOf(own, PRETRAINED_HEAD_SPEED, rate),
  };
  const optimizer = { ...ADAMW, learningRate: rate };
  const earlier = borderOf(survey, new Set([...own, ...thawed]));
  return [
    ...phases,
    { name: 'fineTune' as const, epochs: epochs[1], border: earlier, rates, trainingNodes, optimizer, views: 0 },
  ];
}

export async function startRun(file: BackboneFile, seed: number, planning: Planning): Promise<NewRun> {
  const { recipe, split, options } = planning;
  const wanted = options.size ?? recipe.sizeFor(split, file.sideStep ?? USUAL_SIDE_STEP);
  const backbone = await file.open(wanted);
  let model: Model | undefined;
  try {
    const source = cores.get(backbone)!;
    const survey = await surveyBackbone(source, wanted, recipe, options.size !== undefined);
    const writer = new HeadWriter(source);
    const head = recipe.writeHead(writer, survey, split);
    model = await backbone.withHead({ at: writer.at, layers: writer.layers, size: survey.size, seed });
    const core = cores.get(model)!;
    await head.finish(model, core);

    const whole = await surveyGraph(core, survey.size);
    const added = new Set(writer.layers.map(({ name }) => name!));
    // A detector's own towers are trained from the start, so its backbone ends at the maps that they read.
    const ends = head.inherited ? findDepths(survey).map(({ tensor }) => tensor) : undefined;
    const newNodes = new Set(core.layers.flatMap(({ name, nodes }) => (added.has(name) ? nodes : [])));
    const read = borderOf(whole, new Set(whole.nodes.filter(({ name }) => newNodes.has(name))));
    const phases = await planPhases(core, whole, head, added, head.border ?? ends ?? read, planning);
    return { model, plan: { outputs: head.outputs, fixed: head.fixed ?? [], phases } };
  } catch (error) {
    await model?.dispose();
    throw error;
  } finally {
    await backbone.dispose();
  }
}
