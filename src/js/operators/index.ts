// The operator library: operators that most models do without, written as other ONNX operators. It is bundled alone, and
// ../engine/operator-library.ts loads it. The engine then calls it for each such node that it lowers.
import type { ComposedNode, Composer, LibraryNode } from '../engine/module.js';
import type { Library, LibraryHost } from '../engine/operator-library.js';
import { NodeContext, type Progress } from './node.js';
import { NeedsValues, Refusal, requireSupported } from './refusals.js';
import { finishRun } from './stages.js';
import { OPERATORS } from './table.js';

function compose(node: LibraryNode, opset: number, composer: Composer, progress: Progress): ComposedNode {
  // Control flow lowers its subgraphs from within, so this may be a nested call.
  if (progress.depth++ === 0) progress.nodes = 0;
  try {
    const outputs = [OPERATORS[node.operator].lower(new NodeContext(node, opset, composer, progress))].flat();
    return node.outputs.map((name, index) => {
      requireSupported(!name || index < outputs.length, `Its output ${index}, "${name}", is not supported`);
      return outputs[index]?.name ?? '';
    });
  } catch (thrown) {
    if (thrown instanceof NeedsValues) return { needs: thrown.message };
    if (thrown instanceof Refusal) return { code: thrown.code, message: thrown.message };
    throw thrown;
  } finally {
    progress.depth--;
  }
}

export function install({ module, error }: LibraryHost): Library {
  const progress: Progress = { depth: 0, nodes: 0, total: 0, guesses: false };
  module.addOperators(
    Object.entries(OPERATORS).flatMap(([name, { inputs = 'v', attributes = '' }]) => [name, inputs, attributes]),
    (node, opset, composer, isFirst) => {
      if (isFirst) progress.total = 0;
      return compose(node, opset, composer, progress);
    },
  );
  return {
    finishRun: (...args) =>
      finishRun(...args).catch((thrown: unknown) => {
        throw thrown instanceof Refusal ? error(thrown.code, thrown.message) : thrown;
      }),
    guessing(lower) {
      progress.guesses = true;
      try {
        lower();
      } finally {
        progress.guesses = false;
      }
    },
  };
}
