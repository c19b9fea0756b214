// Translates a TF.js graph model, which is a frozen TensorFlow graph.
import { describe } from '../../checks/check.js';
import { RECIPES } from '../../checks/preprocessing.js';
import { ElementType } from '../../engine/module.js';
import { invalid, UnsupportedModel } from '../../translation/faults.js';
import { ImportedGraph, type Translation, type Value } from '../../translation/graph.js';
import type { TfjsFile } from '../translate.js';
import { functionsOf, nodesOf, requireNode } from './definition.js';
import { findObstacles } from './operators.js';
import { describeInput, readSignature } from './signature.js';
import { Walk } from './walk.js';

/** Integers can stand for an image only as its pixels' own values. */
const takesBytes = ({ type, shape }: Value): boolean =>
  (type === ElementType.uint8 || type === ElementType.int32) && shape.length === 4 && shape[3] === 3;

export async function translateGraph({ fields, topology, readWeights }: TfjsFile): Promise<Translation> {
  const [nodes, functions] = [nodesOf(topology.node, 'node'), functionsOf(topology.library)];
  const { inputs, outputs } = readSignature(fields, nodes);
  const main = {
    nodes,
    parameters: inputs.map(({ source }) => source.node),
    results: outputs.map(({ source }) => source),
  };
  const obstacles = findObstacles(new ImportedGraph('TF.js'), main, functions);
  if (obstacles.length > 0) throw new UnsupportedModel('TF.js', obstacles);
  const weights = await readWeights();

  /** `batch` takes the place of a free first size. */
  function translate(batch: number | null): Translation {
    const graph = new ImportedGraph('TF.js');
    const values = inputs.flatMap((port) => {
      const node = requireNode(main, port.source.node);
      return graph.within(node.name, node.op, () => {
        const { type, shape } = describeInput(port, node);
        return [
          graph.input(
            port.name,
            type,
            shape.map((size, axis) => size ?? (axis === 0 ? batch : null)),
          ),
        ];
      });
    });
    for (const [index, result] of new Walk(graph, functions, weights).run(main, values).entries()) {
      const { name } = outputs[index];
      if ('elements' in result) throw invalid(`The output ${describe(name)} is a list of tensors.`);
      graph.output(name, result);
    }
    return {
      graph,
      traits: values.length === 1 && takesBytes(values[0]) ? { preprocessing: { ...RECIPES.bytes.steps } } : {},
    };
  }

  try {
    return translate(null);
  } catch (error) {
    // Detectors loop over their batch. Such a loop can be unrolled for one sample.
    if (error instanceof UnsupportedModel) return translate(1);
    throw error;
  }
}
