// The model of the user's own layers: made anew, or read from the checkpoint, whenever the architecture changes.
import { load, sequential, type Layer, type LayerSummary, type Model, type Summary } from 'convlet';
import { edit, onOpen, project } from '../project/current.js';
import { architectureOf, type Checkpoint, shapeOf, type Project } from '../project/project.js';
import { messageOf, showError } from '../state/notices.js';
import { Store } from '../state/store.js';
import { backboneFiles, getBackbone, hasBackbone, keepBackbone } from './backbones.js';
import { BACKBONE } from './catalogue.js';
import { engineOptions } from './engine-options.js';

export interface Problem {
  /** The index of the layer at fault, or null if none is. The output layer comes after the project's own. */
  layer: number | null;
  message: string;
}

export const network = new Store({
  /** Null while it is being made, if it cannot be, and while the project uses a recipe. */
  model: null as Model | null,
  summary: null as Summary | null,
  /** Summaries of the project's layers and the output layer, up to the first that does not fit. */
  rows: [] as LayerSummary[],
  problem: null as Problem | null,
  /** The run whose checkpoint the model was read from. */
  restoredRun: null as number | null,
  lacksBackbone: false,
});

let backbone: Model | undefined;
/** The latest model that was made. It outlives `network.model`, since the engine stops when its last model goes. */
let latest: Model | undefined;
let building = Promise.resolve();
let builds = 0;
/** What the model was made for, and the checkpoint that it was read from or has written. */
let source = { design: '', checkpoint: null as Checkpoint | null };

const designOf = (state: Project): string => (state.usesLayers ? architectureOf(state) : 'recipe');

export const layersOf = ({ layers, classes }: Project): Layer[] => [
  ...layers,
  { type: 'dense', units: Math.max(classes.length, 2) },
];

async function openBackbone(file: Blob): Promise<Model> {
  const { loadClassifier } = await import('convlet/tasks');
  const { model } = await loadClassifier(file, {
    // Caffe's preprocessing, for copies that are not known by their hash. Only exports from Caffe have the tensor
    // `BACKBONE.cut`, which is checked below.
    preprocessing: { scale: 1, mean: [104, 117, 123], channelOrder: 'bgr' },
    precision: engineOptions.value.precision,
  });
  try {
    await (await model.withHead({ at: BACKBONE.cut, layers: [{ type: 'flatten' }] })).dispose();
    return model;
  } catch (cause) {
    await model.dispose();
    throw new Error('This file is not SqueezeNet 1.1.', { cause });
  }
}

async function make(state: Project, layers: Layer[]): Promise<Model> {
  if (!state.backbone) return sequential({ input: shapeOf(state), layers }, engineOptions.value);
  const model = await backbone!.withHead({ at: BACKBONE.cut, layers });
  await model.setBackend(engineOptions.value.backend);
  await model.setPolicy(engineOptions.value.policy);
  return model;
}

/** A backbone's nodes are left out. Their types are ONNX operators, which start with a capital. */
const ownRows = ({ layers }: Summary): LayerSummary[] => layers.filter(({ type }) => !/^[A-Z]/.test(type));

async function diagnose(state: Project, layers: Layer[], error: unknown): Promise<Partial<typeof network.value>> {
  const blame = /^Layer (\d+)(?: \(.*?\))?:? (.*)/s.exec(messageOf(error));
  if (!blame) return { rows: [], problem: { layer: null, message: messageOf(error) } };
  const layer = Number(blame[1]);
  const sound = layer > 0 ? await make(state, layers.slice(0, layer)).catch(() => null) : null;
  const rows = sound ? ownRows(await sound.summary().finally(() => void sound.dispose())) : [];
  return { rows, problem: { layer, message: blame[2][0].toUpperCase() + blame[2].slice(1) } };
}

async function restore(state: Project): Promise<Model | null> {
  if (state.checkpoint?.architecture !== architectureOf(state)) return null;
  return load(state.checkpoint.model, engineOptions.value).catch((error: unknown) => {
    showError(`The saved weights cannot be read, so the network starts anew. ${messageOf(error)}`);
    return null;
  });
}

async function build(state: Project): Promise<Partial<typeof network.value>> {
  if (!state.usesLayers) return { rows: [] };
  const layers = layersOf(state);
  try {
    const restored = await restore(state);
    if (!restored && state.backbone && !backbone) {
      const problem = { layer: null, message: 'Download SqueezeNet under Build first.' };
      if (!(await hasBackbone('squeezenet'))) return { rows: [], lacksBackbone: true, problem };
      backbone = await openBackbone(await getBackbone('squeezenet'));
    }
    const [before, model] = [latest, (latest = restored ?? (await make(state, layers)))];
    void before?.dispose();
    const summary = await model.summary();
    const rows = ownRows(summary);
    if (rows.at(-1)!.outputShape.length === 1) {
      return { model, summary, rows, restoredRun: restored && state.checkpoint!.run };
    }
    const message = 'This layer needs a flat list of numbers. Put Flatten or Global average before it.';
    return { rows: rows.slice(0, -1), problem: { layer: state.layers.length, message } };
  } catch (error) {
    return diagnose(state, layers, error);
  }
}

export function rebuild(): void {
  const ticket = ++builds;
  source = { design: designOf(project.value), checkpoint: project.value.checkpoint };
  network.set({ model: null, restoredRun: null });
  building = building
    .then(async () => {
      if (ticket !== builds) return;
      const result = await build(project.value);
      if (ticket === builds) network.set({ summary: null, problem: null, lacksBackbone: false, ...result });
    })
    .catch(showError);
}

/** Waits until the model matches the project. Rejects with what keeps it from being made. */
export async function currentModel(): Promise<Model> {
  for (let awaited; awaited !== building;) await (awaited = building);
  const { model, problem } = network.value;
  if (model) return model;
  const place = problem?.layer == null ? '' : ` Mend layer ${problem.layer + 1} under Build.`;
  throw new Error(`The network cannot be made.${place} ${problem?.message ?? ''}`);
}

export async function takeSqueezeNet(file: File): Promise<void> {
  await (await openBackbone(file)).dispose();
  await keepBackbone('squeezenet', file);
}

/** Stores a checkpoint of the present model, which therefore need not be read from it. */
export function keepCheckpoint(changes: Pick<Project, 'checkpoint' | 'runs'>): void {
  source = { ...source, checkpoint: changes.checkpoint };
  edit(changes);
}

project.subscribe(() => {
  if (designOf(project.value) !== source.design || project.value.checkpoint !== source.checkpoint) rebuild();
});
onOpen(rebuild);
backboneFiles.subscribe(({ present }) => {
  if (network.value.lacksBackbone && present.squeezenet !== backboneFiles.value.present.squeezenet) rebuild();
});
