// convlet inspect: describes a model.
import { Command } from 'commander';
import { inspect, type Inspection, type Model, type Summary, type TensorInfo } from '../../index.js';
import { EXIT } from '../failure.js';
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

function inspectionLines({ supported, unsupported, opset, operators, dataTypes }: Inspection): string[] {
  const counts = Object.entries(operators).map(([operator, nodes]) => `${nodes} ${operator}`);
  const facts = [
    `Opset ${opset}; ${dataTypes.join(', ')}; ${supported ? 'runs here' : 'cannot run here'}`,
    `Operators: ${counts.join(', ')}`,
  ];
  return [
    ...(opset > 0 ? facts : ['The model needs what Convlet lacks, and cannot run here']),
    ...unsupported.map(({ node, operator, reason }) => `  ${operator ? `${node ?? ''} (${operator}): ` : ''}${reason}`),
  ];
}

async function action(path: string, flags: Flags): Promise<void> {
  const inspection = await inspect(path);
  if (!inspection.supported) {
    process.exitCode = EXIT.failure;
    return flags.json ? printJson(inspection) : print(...inspectionLines(inspection));
  }
  await withModel(openModel(path, flags), async (model) => {
    const inputShapes = inputShapesOf(model, flags.shape);
    const summary = inputShapes && (await model.summary({ inputShapes }));
    const { labels, preprocessing, trained, metadata } = model;
    if (flags.json) return printJson({ ...inspection, labels, preprocessing, trained, metadata, summary });
    const layers = summary ? summaryLines(summary) : ['To see the layers, give the free sizes with --shape.'];
    print(...inspectionLines(inspection), ...factLines(model), '', ...layers);
  });
}

export function inspectCommand(): Command {
  return new Command('inspect')
    .summary('describe a model')
    .description('Describe a model: whether it runs here, and its layers, parameters, FLOPs and memory.')
    .argument('<model>', 'a model file, its folder, or a zip')
    .option('--shape <HxW>', "the input's free sizes", sizes)
    .addOption(plainFlag())
    .action(action);
}
