// convlet convert: writes any model that Convlet opens as one ONNX file.
import { Command } from 'commander';
import { CPU } from '../../devices/table.js';
import type { TensorInfo } from '../../index.js';
import { usageError } from '../failure.js';
import { addPreprocessingFlags, labelsFlag, type ModelFlags, openModel, withModel } from '../flags/model.js';
import { byteSize, shapeText } from '../format.js';
import { print, printJson } from '../terminal.js';
import { checkOutput } from '../user-files.js';

const portsText = (ports: TensorInfo[]): string =>
  ports.map(({ name, shape }) => `${name} ${shapeText(shape)}`).join(', ');

async function action(
  source: string,
  path: string,
  flags: ModelFlags & { force?: boolean; json?: boolean },
): Promise<void> {
  if (!/\.onnx$/i.test(path))
    throw usageError(`The result is an ONNX file, so its name must end in .onnx, but is ${path}.`);
  checkOutput(path, flags.force ?? false, 'as the second argument');
  await withModel(openModel(source, flags, { backend: CPU, threads: 1 }), async (model) => {
    const { length } = await model.save({ path, trainingState: false });
    const { inputs, outputs, labels, preprocessing } = model;
    if (flags.json) return printJson({ output: path, bytes: length, inputs, outputs, labels, preprocessing });
    print(`Wrote ${path} (${byteSize(length)})`, `Inputs: ${portsText(inputs)}`, `Outputs: ${portsText(outputs)}`);
  });
}

export function convertCommand(): Command {
  const command = new Command('convert')
    .summary('convert a model to ONNX')
    .description(
      'Write a TF.js, Teachable Machine or TFLite model as one ONNX file, with its labels and preprocessing.',
    )
    .argument('<model>', 'a model file, its folder, or a zip')
    .argument('<output>', 'the .onnx file to write')
    .option('-f, --force', 'overwrite that file if it exists')
    .addOption(labelsFlag());
  return addPreprocessingFlags(command).action(action);
}
