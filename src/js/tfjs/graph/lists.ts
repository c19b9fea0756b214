// TensorList and TensorArray, in which loops gather their results. An array's elements travel in its "flow".
import { ElementType } from '../../engine/module.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import { stack } from '../../translation/shapes.js';
import { unstack } from '../../translation/slicing.js';
import type { Node, Operator, TensorList } from './node.js';

type Elements = TensorList['elements'];

const LONGEST_LIST = 4096;

function checkedPosition(position: number): number {
  if (Number.isInteger(position) && position >= 0 && position <= LONGEST_LIST) return position;
  throw unsupported(`position ${position} in a list of tensors`);
}

const positionAt = (node: Node, index: number): number => checkedPosition(node.constant(index, 'a place in a list'));
const positionsAt = (node: Node, index: number): number[] =>
  node.constants(index, 'places in a list').map(checkedPosition);

const reserved = (count: number): TensorList => ({ elements: Array<undefined>(count).fill(undefined) });

function read(elements: Elements, position: number): Value {
  const element = elements[position];
  if (!element) throw unsupported(`reading position ${position} of a list before it is written`);
  return element;
}

function written(elements: Elements, positions: number[], values: Value[]): TensorList {
  if (positions.length !== values.length) throw invalid('There must be one position for each element.');
  const changed = [...elements];
  for (const [at, position] of positions.entries()) changed[position] = values[at];
  return { elements: changed };
}

function rowsOf(x: Value): Value[] {
  if (x.shape[0] === null) throw unsupported('a loop over an axis whose size is not fixed');
  return unstack(x, 0, x.shape[0]);
}

const stacked = (elements: Elements, positions = [...elements.keys()]): Value =>
  stack(
    positions.map((position) => read(elements, position)),
    0,
  );

const lengthOf = (node: Node, index: number): Value => node.graph.scalar(node.list(index).length, ElementType.int32);

const OPERATORS: Record<string, Operator> = {
  EmptyTensorList: () => reserved(0),
  TensorListReserve: (node) => reserved(positionAt(node, 1)),
  TensorListFromTensor: (node) => ({ elements: rowsOf(node.input(0)) }),
  TensorListGetItem: (node) => read(node.list(0), positionAt(node, 1)),
  TensorListSetItem: (node) => written(node.list(0), [positionAt(node, 1)], [node.input(2)]),
  TensorListPushBack: (node) => written(node.list(0), [checkedPosition(node.list(0).length)], [node.input(1)]),
  TensorListStack: (node) => stacked(node.list(0)),
  TensorListLength: (node) => lengthOf(node, 0),

  TensorArrayV3: (node) => Array<TensorList>(2).fill(reserved(positionAt(node, 0))),
  TensorArrayScatterV3: (node) => written(node.list(3), positionsAt(node, 1), rowsOf(node.input(2))),
  TensorArrayReadV3: (node) => read(node.list(2), positionAt(node, 1)),
  TensorArrayWriteV3: (node) => written(node.list(3), [positionAt(node, 1)], [node.input(2)]),
  TensorArrayGatherV3: (node) => stacked(node.list(2), positionsAt(node, 1)),
  TensorArraySizeV3: (node) => lengthOf(node, 1),
};

/** They tell TensorFlow what to allocate and to check. */
const HINTS = [
  'element_shape',
  'num_elements',
  'dynamic_size',
  'clear_after_read',
  'identical_element_shapes',
  'tensor_array_name',
  'resize_if_index_out_of_bounds',
];

export const LISTS = Object.fromEntries(
  Object.entries(OPERATORS).map(([op, translate]): [string, Operator] => [
    op,
    (node) => {
      node.dismiss(...HINTS);
      return translate(node);
    },
  ]),
);
