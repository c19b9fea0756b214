// Translates a TF.js layers model, which is a Keras topology.
import { anything, describe, integer, list } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { frozenNames } from '../../model/traits.js';
import type { ModelFiles } from '../../sources/model-files.js';
import { cast } from '../../translation/cast.js';
import { invalid } from '../../translation/faults.js';
import { ImportedGraph, type Size, type Translation } from '../../translation/graph.js';
import type { TfjsFile } from '../translate.js';
import { Assembly } from './assembly.js';
import { snakeCase } from './settings.js';
import { readTeachableMachine } from './teachable-machine.js';
import { allEntries, type Entry, isModel, readTopology, referencesOf } from './topology.js';

interface Input {
  name: string;
  /** The batch is free, whatever the file says. */
  shape: Size[];
  isInteger: boolean;
}

function inputOf({ name, settings }: Entry, fallback?: unknown): Input {
  const where = "The model's input shape";
  const stated = list(anything, 2)(settings.get('batch_input_shape') ?? settings.get('batch_shape') ?? fallback, where);
  const shape = stated.map((size, axis) => (size === null || axis === 0 ? null : integer(1)(size, where)));
  return { name, shape, isInteger: ['int32', 'int64'].includes(settings.get('dtype') as string) };
}

function inputsOf(model: Entry): Input[] {
  const { className, settings, inner } = model;
  if (className === 'Sequential') {
    const [first] = inner;
    const built = settings.get('build_input_shape');
    return isModel(first) && !built && !first.settings.get('batch_input_shape')
      ? inputsOf(first)
      : [inputOf(first, built)];
  }
  return referencesOf(settings.get('input_layers'), 'input_layers').map(([name]) => {
    const entry = inner.find((other) => other.name === name);
    if (!entry) throw invalid(`The input ${describe(name)} is used but not defined.`);
    return inputOf(entry);
  });
}

function outputNames({ className, settings }: Entry, count: number): string[] {
  if (count === 1) return ['output'];
  if (className === 'Sequential') return Array<string>(count).fill('output');
  return referencesOf(settings.get('output_layers'), 'output_layers').map(([name]) => name);
}

const hasChannelsFirst = ({ settings }: Entry): boolean => {
  const format = settings.get('data_format');
  return typeof format === 'string' && snakeCase(format) === 'channels_first';
};

export async function translateLayers({ topology, readWeights }: TfjsFile, files: ModelFiles): Promise<Translation> {
  const model = readTopology(topology);
  if (!isModel(model)) throw invalid('The topology is a single layer, and no model.');
  const [inputs, entries] = [inputsOf(model), allEntries(model)];
  const isChannelsFirst = entries.some(hasChannelsFirst);
  const takesIndices = entries.some(({ className }) => className === 'Embedding');

  const graph = new ImportedGraph('TF.js');
  const assembly = new Assembly(graph, await readWeights(), isChannelsFirst);
  const values = inputs.map(({ name, shape, isInteger }) => {
    const port = graph.input(
      inputs.length === 1 ? 'input' : name,
      isInteger && takesIndices ? ElementType.int32 : ElementType.float,
      shape,
    );
    return assembly.betweenLayers(cast(port, ElementType.float));
  });
  const results = assembly.apply(model, values, { path: [model.name], folder: '' });
  assembly.weightNames.requireAllUsed();
  outputNames(model, results.length).forEach((name, index) => graph.output(name, assembly.asInKeras(results[index])));

  const { layers } = assembly;
  const traits = {
    layers,
    isImported: false,
    frozen: new Set(frozenNames(layers)),
    ...(await readTeachableMachine(model, files)),
  };
  return { graph, traits, layout: isChannelsFirst ? undefined : 'nhwc' };
}
