// ONNX files as other tools export them: a published model with more nodes around it, or a few nodes alone.
import { readFileSync } from 'node:fs';
import { declare, INT64, node, tensor, writeModel } from '../formats/onnx-file.js';
import { decode, encode } from '../formats/protobuf.js';
import { fixturePath } from '../support/fixtures.js';

const [GRAPH, METADATA] = [7, 14];
const [NODE, INITIALIZER, INPUT, OUTPUT] = [1, 5, 11, 12];
const repeat = (field, messages) => messages.map((message) => [field, message]);

export const fixtureFile = (name) => readFileSync(fixturePath('models', name, 'model.onnx'));

function editGraph(file, edit) {
  return encode(decode(file).map(([field, value]) => [field, field === GRAPH ? edit(decode(value)) : value]));
}

export function withMetadata(file, metadata) {
  const entries = Object.entries(metadata).map(([key, value]) => [
    [1, key],
    [2, value],
  ]);
  return encode([...decode(file), ...repeat(METADATA, entries)]);
}

/** SqueezeNet behind nodes that undo torchvision's normalisation, so that it needs that recipe and not Caffe's. */
export function torchvisionStyle() {
  const perChannel = (name, values) => tensor(name, [1, 3, 1, 1], values);
  const nodes = [
    node('Mul', ['image', 'std'], ['spread']),
    node('Add', ['spread', 'shift'], ['rgb']),
    node('Gather', ['rgb', 'order'], ['data_0'], { axis: 1 }),
  ];
  const constants = [
    perChannel('std', [0.229 * 255, 0.224 * 255, 0.225 * 255]),
    perChannel('shift', [0.485 * 255 - 123, 0.456 * 255 - 117, 0.406 * 255 - 104]),
    tensor('order', [3], [2, 1, 0], INT64),
  ];
  return editGraph(fixtureFile('squeezenet1_1'), (fields) => [
    ...repeat(NODE, nodes),
    ...fields.filter(([field]) => field !== INPUT),
    ...repeat(INITIALIZER, constants),
    [INPUT, declare('image', [1, 3, 224, 224])],
  ]);
}

/**
 * YOLOX-nano with its boxes decoded. `form` is 'yolox', which keeps the objectness; 'rows' or 'columns', which are
 * YOLOv8's two layouts; or 'shares', which is YOLOX's with boxes from 0 to 1.
 */
export function decodedYolox(form) {
  const cells = [8, 16, 32].flatMap((stride) => {
    const side = 416 / stride;
    return Array.from({ length: side * side }, (_, at) => ({ stride, place: [at % side, Math.floor(at / side)] }));
  });
  const bounds = [0, 2, 4, 5, 85].map((bound) => tensor(`at${bound}`, [1], [bound], INT64));
  const places = cells.flatMap(({ place }) => place);
  const strides = cells.map(({ stride }) => (form === 'shares' ? stride / 416 : stride));
  const part = (name, from, to) => node('Slice', ['output', `at${from}`, `at${to}`, 'at2'], [name]);
  const isYolov8 = form === 'rows' || form === 'columns';
  const nodes = [
    ...[part('offset', 0, 2), part('logSize', 2, 4), part('objectness', 4, 5), part('classes', 5, 85)],
    node('Add', ['offset', 'places'], ['centre']),
    node('Exp', ['logSize'], ['size']),
    node('Concat', ['centre', 'size'], ['inStrides'], { axis: 2 }),
    node('Mul', ['inStrides', 'strides'], ['boxes']),
    node(isYolov8 ? 'Mul' : 'Concat', ['objectness', 'classes'], ['scores'], isYolov8 ? {} : { axis: 2 }),
    node('Concat', ['boxes', 'scores'], ['rows'], { axis: 2 }),
    node('Transpose', ['rows'], ['result'], { perm: form === 'columns' ? [0, 2, 1] : [0, 1, 2] }),
  ];
  const sizes = [cells.length, isYolov8 ? 84 : 85];
  const constants = [tensor('places', [cells.length, 2], places), tensor('strides', [cells.length, 1], strides)];
  return editGraph(fixtureFile('yolox_nano'), (fields) => [
    ...fields.filter(([field]) => field !== OUTPUT),
    ...repeat(NODE, nodes),
    ...repeat(INITIALIZER, [...bounds, ...constants]),
    [OUTPUT, declare('result', [1, ...(form === 'columns' ? sizes.reverse() : sizes)])],
  ]);
}

/** One node, from `x` and the `constants` to `y`. */
export function oneNode(operator, inputShape, outputShape, { constants = {}, ...attributes } = {}) {
  return writeModel({
    nodes: [node(operator, ['x', ...Object.keys(constants)], ['y'], attributes)],
    initializers: Object.entries(constants).map(([name, [shape, values]]) => tensor(name, shape, values)),
    inputs: [declare('x', inputShape)],
    outputs: [declare('y', outputShape)],
  });
}

/** Gives these `{ shape, values, name }`, whatever its image `x` of `side` by `side` shows. */
export function constantOutputs(side, outputs, inputs = [declare('x', [1, 3, side, side])]) {
  const names = outputs.map(({ name }, index) => name ?? `y${index}`);
  return writeModel({
    nodes: [
      node('ReduceMean', ['x'], ['mean'], { keepdims: 0 }),
      node('Sub', ['mean', 'mean'], ['zero']),
      ...outputs.map((_, index) => node('Add', [`values${index}`, 'zero'], [names[index]])),
    ],
    initializers: outputs.map(({ shape, values }, index) => tensor(`values${index}`, shape, values)),
    inputs,
    outputs: outputs.map(({ shape }, index) => declare(names[index], shape)),
  });
}
