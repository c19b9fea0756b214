// A backbone whose file holds only weights: tells their architecture, and builds its graph around them.
import { describe } from '../../checks/check.js';
import { RECIPE_CHOICES, RECIPES } from '../../checks/preprocessing.js';
import { shapeText } from '../../checks/tensor.js';
import { ConvletError } from '../../errors.js';
import { GraphWriter } from '../../graph-writer.js';
import { type ModelFiles, namingFile } from '../../sources/model-files.js';
import type { Preprocessing } from '../../types.js';
import { type Config, readConfig } from '../hub/config-file.js';
import { unknownFile } from '../open.js';
import type { Architecture, Size, Weights } from './architecture.js';
import { configuredPreprocessing } from './configs.js';
import { dinoV2 } from './dinov2.js';
import { mobileNetV3 } from './mobilenet-v3.js';
import type { BackboneFile, Opening } from './open.js';
import { readSafetensors, type StoredTensor } from './safetensors.js';

const ARCHITECTURES = [mobileNetV3, dinoV2];

type Tensors = Map<string, StoredTensor>;

/** `evidence` is a whole sentence. */
function otherArchitecture(config: Config, evidence: string): ConvletError {
  const name = config.architecture ?? config.model_type;
  const titles = ARCHITECTURES.map(({ title }) => title).join(' and ');
  return new ConvletError(
    'UNSUPPORTED',
    `Only ${titles} can be built from safetensors, and these weights are of another architecture` +
      `${name === undefined ? '' : `, ${describe(name)}`}. ${evidence} Export the model to ONNX, and give that file.`,
  );
}

/** The tensors come back without their prefix. */
function identify(stored: Tensors, config: Config): [Architecture, Tensors] {
  const names = [...stored.keys()];
  for (const architecture of ARCHITECTURES) {
    const prefix = names.find((name) => name.endsWith(architecture.marker))?.slice(0, -architecture.marker.length);
    if (prefix === undefined) continue;
    for (const [key, value] of Object.entries(architecture.config)) {
      if (config[key] === undefined || config[key] === value) continue;
      throw otherArchitecture(config, `Their config.json has ${key} ${describe(config[key])}, not ${describe(value)}.`);
    }
    const bare = (name: string): string => (name.startsWith(prefix) ? name.slice(prefix.length) : name);
    return [architecture, new Map([...stored].map(([name, tensor]) => [bare(name), tensor]))];
  }
  throw otherArchitecture(config, `Their names start with ${describe(names.slice(0, 3))}.`);
}

/** Refuses tensors that are not exactly the architecture's. */
function writeGraph(architecture: Architecture, tensors: Tensors, config: Config, size: Size): GraphWriter {
  const { title } = architecture;
  const left = new Set(tensors.keys());
  function find(name: string): StoredTensor {
    if (!tensors.has(name)) throw otherArchitecture(config, `They lack ${title}'s tensor ${describe(name)}.`);
    return tensors.get(name)!;
  }
  const weights: Weights = {
    shapeOf: (name) => find(name).shape,
    take(name, shape) {
      const [found, wanted] = [find(name).shape, shape].map(shapeText);
      if (found !== wanted)
        throw otherArchitecture(config, `${describe(name)} is ${found}, and in ${title} ${wanted}.`);
      left.delete(name);
      return find(name).values();
    },
  };
  const graph = new GraphWriter(title);
  architecture.write(graph, graph.input('input', ['batch', 3, ...size]), weights, size);
  const stranger = [...left].find((name) => !architecture.unused.test(name));
  if (stranger !== undefined) throw otherArchitecture(config, `${title} has no tensor ${describe(stranger)}.`);
  return graph;
}

function requireSize({ title, sideStep }: Architecture, size: Size): void {
  if (size.every((side) => side > 0 && side % sideStep === 0)) return;
  const nearest = size.map((side) => Math.max(Math.round(side / sideStep), 1) * sideStep);
  throw new ConvletError(
    'INVALID_OPTION',
    `The size is ${shapeText(size)}, but ${title} needs multiples of ${sideStep}, such as ${shapeText(nearest)}.`,
  );
}

async function preprocessingOf(files: ModelFiles, config: Config): Promise<Preprocessing> {
  const configured = await configuredPreprocessing(files, config);
  if (configured) return configured;
  throw unknownFile(
    'how pixels become its input',
    'Give it together with its config.json and preprocessor_config.json, or state that with the `preprocessing` ' +
      `option, by name or in numbers. ${RECIPE_CHOICES}`,
  );
}

async function read(files: ModelFiles, isNamed: boolean, opening: Opening): Promise<BackboneFile> {
  const { settings, signal, notes } = opening;
  const stored = readSafetensors(files.bytes);
  const config = isNamed ? {} : await readConfig(files);
  const [architecture, tensors] = identify(stored, config);
  const { sideStep } = architecture;
  // A file that does not fit is refused now, and before its preprocessing is asked for.
  writeGraph(architecture, tensors, config, [sideStep, sideStep]);
  if (!isNamed && architecture.twin && Object.keys(architecture.config).some((key) => config[key] === undefined)) {
    throw unknownFile(
      `whether it holds ${architecture.title} or ${architecture.twin}, which has the same tensors`,
      'Give it together with its config.json, in a folder or a list of Files.',
    );
  }
  const steps = opening.preprocessing ?? (isNamed ? RECIPES.imagenet.steps : await preprocessingOf(files, config));
  if (steps.layout === 'nhwc') {
    throw new ConvletError('INVALID_OPTION', `preprocessing.layout is 'nhwc', but ${architecture.title} takes 'nchw'.`);
  }
  return {
    sideStep,
    async open(size) {
      signal?.throwIfAborted();
      requireSize(architecture, size);
      const traits = structuredClone({ preprocessing: steps, notes });
      const model = await writeGraph(architecture, tensors, config, size).open(traits, settings);
      if (signal?.aborted) await model.dispose();
      signal?.throwIfAborted();
      return model;
    },
  };
}

/** `isNamed` if it is one of the named files, which both take ImageNet's recipe. */
export function readBuiltBackbone(files: ModelFiles, isNamed: boolean, opening: Opening): Promise<BackboneFile> {
  return read(files, isNamed, opening).catch((error: unknown) => {
    throw namingFile(files, error);
  });
}
