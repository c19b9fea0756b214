// convlet inspect: describes a model.
import { Command } from 'commander';
import type { Model, Summary, TensorInfo } from '../../index.js';
import { inputShapesOf, openModel, plainFlag, withModel } from '../flags/model.js';
import { sizes } from '../flags/values.js';
import { byteSize, count, shapeText, table } from '../format.js';
import { print, printJson } from '../terminal.js';

interface Flags {
  shape?: number[];
  plain?: boolean;
  json?: boolean;
}

const SHOWN_LABELS = 12;

function factLines({ inputs, outputs, labels, preprocessing, trained }: Model): string[] {
  const ports = (tensors: TensorInfo[]) => tensors.map(({ name, shape }) => `${name} ${shapeText(shape)}`).join(', ');
  const lines = [`Inputs: ${ports(inputs)}`, `Outputs: ${ports(outputs)}`];
  if (labels) {
    const rest = labels.length > SHOWN_LABELS ? ` and ${labels.length - SHOWN_LABELS} more` : '';
    lines.push(`Labels: ${labels.slice(0, SHOWN_LABELS).join(', ')}${rest}`);
  }
  if (preprocessing) lines.push(`Preprocessing: ${JSON.stringify(preprocessing)}`);
  if (trained.steps > 0) lines.push(`Trained: ${count(trained.epochs)} epochs, ${count(trained.steps)} steps`);
  return lines;
}

function summaryLines(summary: Summary): string[] {
  const rows = summary.layers.map((layer) => [
    layer.name,
    layer.type,
    shapeText(layer.outputShape),
    count(layer.parameters),
    count(layer.flops),
  ]);
  const total = ['Total', '', '', count(summary.parameters), count(summary.flops)];
  const training =
    summary.trainingBytes === null ? '' : `, ${byteSize(summary.trainingBytes)} to train in batches of 32`;
  return [
    ...table([['Layer', 'Type', 'Output', 'Parameters', 'FLOPs'], ...rows, total], 3),
    '',
    `Memory: ${byteSize(summary.weightBytes)} of weights, ${byteSize(summary.inferenceBytes)} to run one sample${training}`,
  ];
}

async function action(path: string, flags: Flags): Promise<void> {
  await withModel(openModel(path, flags), async (model) => {
    const inputShapes = inputShapesOf(model, flags.shape);
    const summary = inputShapes && (await model.summary({ inputShapes }));
    const { inputs, outputs, labels, preprocessing, trained, metadata } = model;
    if (flags.json) return printJson({ inputs, outputs, labels, preprocessing, trained, metadata, summary });
    print(
      ...factLines(model),
      '',
      ...(summary ? summaryLines(summary) : ['To see the layers, give the free sizes with --shape.']),
    );
  });
}

export function inspectCommand(): Command {
  return new Command('inspect')
    .summary('describe a model')
    .description('Describe a model: whether it runs here, and its layers, parameters, FLOPs and memory.')
    .argument('<model>', 'an ONNX file')
    .option('--shape <HxW>', "the input's free sizes", sizes)
    .addOption(plainFlag())
    .action(action);
}
