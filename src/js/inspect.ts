// Tells whether a model can run here, and what a run would take, without running it.
import { connect, type RemoteHost } from './bridge/connection.js';
import { describe, integer, list, object, record, suggest } from './checks/check.js';
import { sourceFields } from './checks/model.js';
import { fitsShape, shapeText, wholeShape } from './checks/tensor.js';
import { CPU } from './devices/table.js';
import type { ExternalData, Feed, FileFacts, Port } from './engine/module.js';
import { ConvletError, type ErrorCode } from './errors.js';
import { openTranslated } from './importers.js';
import { type ModelFiles, namingFile, readExternalData, readModelFiles } from './sources/model-files.js';
import type { Inspection, InspectOptions, ModelSource, Obstacle, TypedTensorInfo } from './types.js';

type Shapes = Record<string, number[]>;

const inspectOptions = object({}, { ...sourceFields, inputShapes: record(list(integer(0))) });

/** Errors that say something about the model, not about this device. */
const MODEL_FAULTS: ErrorCode[] = ['UNSUPPORTED', 'INVALID_MODEL', 'SHAPE_MISMATCH', 'LIMIT_EXCEEDED'];

/** Tried in turn for all free sizes at once. They are multiples of the usual strides and numbers of groups, and 1. */
const TRIAL_SIZES = [224, 480, 64, 1];

/** Null unless every input's shape is known, and no values are needed. */
function feedsFor({ inputs, constantInputs }: FileFacts, shapes: Shapes): Feed[] | null {
  for (const [name, shape] of Object.entries(shapes)) {
    const where = `inspect: inputShapes[${describe(name)}]`;
    const input = inputs.find((port) => port.name === name);
    if (!input) {
      const names = inputs.map((port) => port.name);
      throw new ConvletError('INVALID_OPTION', `${where} is no input of the model. ${suggest(name, names)}`);
    }
    if (input.shape && !fitsShape(shape, input.shape)) {
      throw new ConvletError(
        'SHAPE_MISMATCH',
        `${where} is ${shapeText(shape)}, but the model takes ${shapeText(input.shape)}.`,
      );
    }
  }
  const feeds = inputs.flatMap((input) => {
    const shape = wholeShape(input, shapes);
    return shape ? [{ tensor: input.name, type: input.type, shape }] : [];
  });
  return feeds.length === inputs.length && constantInputs.length === 0 ? feeds : null;
}

/** A fault that showed only with shapes. The engine's message starts with its node, if it has one. */
function obstacleFrom({ message }: ConvletError, { nodes }: FileFacts): Obstacle {
  for (const { name, opType } of nodes) {
    const prefix = `Node "${name}" (${opType}): `;
    if (message.startsWith(prefix)) return { node: name, operator: opType, reason: message.slice(prefix.length) };
  }
  return { node: null, operator: null, reason: message };
}

const isModelFault = (error: unknown): error is ConvletError =>
  error instanceof ConvletError && MODEL_FAULTS.includes(error.code);

/** Without the shapes around it, where the engine names the very sizes or ranks that conflict. */
const causeOf = ({ reason }: Obstacle): string => /(Sizes|Ranks) \d+ and \d+ differ\.$/.exec(reason)?.[0] ?? reason;

/**
 * A fault that no choice of the free sizes avoids: the trials that get furthest all end at one node for one cause.
 * A model that needs some other size fails too, but each trial in its own way.
 */
async function obstacleAtAnySize(
  facts: FileFacts,
  shapes: Shapes,
  estimate: (feeds: Feed[]) => Promise<unknown>,
): Promise<Obstacle | null> {
  const failures: { trial: number; obstacle: Obstacle }[] = [];
  for (const trial of TRIAL_SIZES) {
    const filled = facts.inputs.flatMap(({ name, shape }): [string, number[]][] =>
      shape ? [[name, shape.map((size, axis) => size ?? (axis === 0 ? 1 : trial))]] : [],
    );
    const feeds = feedsFor(facts, { ...Object.fromEntries(filled), ...shapes });
    if (!feeds) return null;
    try {
      await estimate(feeds);
      return null;
    } catch (error) {
      if (!isModelFault(error)) throw error;
      if (error.code !== 'LIMIT_EXCEEDED') failures.push({ trial, obstacle: obstacleFrom(error, facts) });
    }
  }
  const last = facts.nodes.filter(({ name }) => failures.some(({ obstacle }) => obstacle.node === name)).at(-1);
  // A size of 1 is too small for most windows, which hides the node's other faults.
  const furthest = failures
    .filter(({ trial, obstacle }) => trial > 1 && obstacle.node === last?.name)
    .map(({ obstacle }) => obstacle);
  return furthest.length > 1 && new Set(furthest.map(causeOf)).size === 1 ? furthest[0] : null;
}

const tensorInfo = ({ name, shape, typeName }: Port): TypedTensorInfo => ({ name, shape: shape ?? [], type: typeName });

async function inspectFile(
  host: RemoteHost,
  file: Uint8Array,
  external: ExternalData,
  shapes: Shapes,
): Promise<Inspection> {
  const facts = await host.inspectFile(file, external);
  const unsupported = facts.obstacles.map(({ node, opType, reason }): Obstacle => ({
    node: node || null,
    operator: opType || null,
    reason,
  }));
  const operators = new Map<string, number>();
  for (const opType of facts.operators) operators.set(opType, (operators.get(opType) ?? 0) + 1);

  const feeds = feedsFor(facts, shapes);
  let run = null;
  if (feeds && unsupported.length === 0) {
    try {
      const inputShapes = Object.fromEntries(feeds.map(({ tensor, shape }) => [tensor, [...shape]]));
      const estimate = await host.estimateRun(file, external, feeds);
      run = estimate && { inputShapes, ...estimate };
    } catch (error) {
      if (!isModelFault(error)) throw error;
      unsupported.push(obstacleFrom(error, facts));
    }
  } else if (unsupported.length === 0) {
    const obstacle = await obstacleAtAnySize(facts, shapes, (trial) => host.estimateRun(file, external, trial));
    if (obstacle) unsupported.push(obstacle);
  }
  return {
    supported: unsupported.length === 0,
    unsupported,
    opset: facts.opset,
    operators: Object.fromEntries(operators),
    inputs: facts.inputs.map(tensorInfo),
    outputs: facts.outputs.map(tensorInfo),
    dataTypes: facts.types,
    weightBytes: facts.storedBytes,
    run,
  };
}

async function asOnnx(files: ModelFiles, signal?: AbortSignal): Promise<Uint8Array> {
  const model = await openTranslated(files, { backend: CPU }, { signal });
  return model ? model.save({ trainingState: false }).finally(() => model.dispose()) : files.bytes;
}

/** Nothing else is known of a model that has no ONNX form. */
const untranslatable = (unsupported: Obstacle[]): Inspection => ({
  ...{ supported: false, unsupported, opset: 0, operators: {} },
  ...{ inputs: [], outputs: [], dataTypes: [], weightBytes: 0, run: null },
});

/** Rejects only if the file cannot be read as a model. Another format is described as the ONNX graph that it becomes. */
export async function inspect(source: ModelSource, options: InspectOptions = {}): Promise<Inspection> {
  const { inputShapes = {}, ...reading } = inspectOptions(options, 'inspect');
  const files = await readModelFiles(source, reading, 'inspect');
  const connection = await connect();
  try {
    const file = await asOnnx(files, reading.signal);
    const external = await readExternalData(files, await connection.host.externalFiles(file));
    const inspection = await inspectFile(connection.host, file, external, inputShapes);
    reading.signal?.throwIfAborted();
    return inspection;
  } catch (error) {
    if (error instanceof ConvletError && 'obstacles' in error) return untranslatable(error.obstacles as Obstacle[]);
    throw namingFile(files, error);
  } finally {
    await connection.release();
  }
}
