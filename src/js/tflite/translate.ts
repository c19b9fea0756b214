// Translates a TFLite file to ONNX. Inputs and outputs keep their names, shapes, layout and types.
import { ConvletError } from '../errors.js';
import type { ModelFiles } from '../sources/model-files.js';
import { invalid, unsupported, UnsupportedModel } from '../translation/faults.js';
import { ImportedGraph, type Translation, UniqueNames, type Value } from '../translation/graph.js';
import type { Obstacle } from '../types.js';
import { type Operator, readFile, type Tensor, type TfliteFile } from './file.js';
import { Operation } from './operation.js';
import { POSTPROCESSOR } from './operators/detection.js';
import { RULES } from './operators/table.js';
import { readTraits } from './traits.js';
import { TensorValues } from './values.js';

const FORMAT = 'TFLite';

/** Mends what older converters wrote, as LiteRT's kernels do. */
function mendTypes({ operators }: TfliteFile): void {
  for (const { name, inputs, outputs } of operators) {
    if (name === POSTPROCESSOR) {
      for (const output of outputs) Object.assign(output, { type: 'float32', quantization: undefined });
    }
    // Before there was an int8 type, the signed weights of dynamic-range files were marked as uint8.
    const [x, weights] = inputs;
    const isLinear = name === 'CONV_2D' || name === 'FULLY_CONNECTED';
    if (isLinear && x?.type === 'float32' && weights?.type === 'uint8') weights.type = 'int8';
  }
}

function translateOperator(operator: Operator, values: TensorValues): Value[] {
  const rule = RULES.get(operator.name);
  if (!rule) throw unsupported('this operator');
  const results = [rule(new Operation(operator, values))].flat();
  if (results.length !== operator.outputs.length) {
    throw invalid(`It gives ${results.length} tensors, but names ${operator.outputs.length}.`);
  }
  return operator.outputs.map((tensor, index) => values.set(tensor, results[index]));
}

/** Goes on past what Convlet lacks, so that one message can list it all. `names` are those of the inputs and outputs. */
function translateGraph(file: TfliteFile, names: { inputs: string[]; outputs: string[] }): ImportedGraph {
  const graph = new ImportedGraph(FORMAT);
  const values = new TensorValues(graph);
  /** The first node for each operator and reason. */
  const obstacles = new Map<string, Obstacle>();
  function succeeds(node: string, operator: string, work: () => Value[] | void): boolean {
    try {
      graph.within(node, operator, () => work() ?? []);
      return true;
    } catch (error) {
      for (const obstacle of error instanceof UnsupportedModel ? error.obstacles : []) {
        const key = `${operator}: ${obstacle.reason}`;
        if (!obstacles.has(key)) obstacles.set(key, obstacle);
      }
      // After an obstacle, other faults may be only its consequences.
      if (obstacles.size === 0 || !(error instanceof ConvletError) || error.code === 'LIMIT_EXCEEDED') throw error;
      return false;
    }
  }

  file.inputs.forEach((tensor, at) =>
    succeeds(tensor.shortName, 'input', () => values.addInput(tensor, names.inputs[at])),
  );
  for (const operator of file.operators) {
    const node = operator.outputs[0]?.shortName ?? operator.name;
    if (succeeds(node, operator.name, () => translateOperator(operator, values))) continue;
    for (const tensor of operator.outputs) succeeds(node, operator.name, () => values.setUnknown(tensor));
  }
  file.outputs.forEach((tensor, at) =>
    succeeds(tensor.shortName, 'output', () => values.addOutput(tensor, names.outputs[at])),
  );
  if (obstacles.size > 0) throw new UnsupportedModel(FORMAT, [...obstacles.values()]);
  return graph;
}

export async function translate({ bytes }: ModelFiles, signal?: AbortSignal): Promise<Translation> {
  const file = readFile(bytes);
  mendTypes(file);
  const unique = new UniqueNames();
  const namesOf = (tensors: Tensor[], fallback: string) => tensors.map(({ name }) => unique.take(name || fallback));
  const names = { inputs: namesOf(file.inputs, 'input'), outputs: namesOf(file.outputs, 'output') };
  const graph = translateGraph(file, names);
  return { graph, traits: await readTraits(file, bytes, names.outputs, signal) };
}
