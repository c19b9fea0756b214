// Changes a value's element type.
import { ElementType } from '../engine/module.js';
import type { Value } from './graph.js';
import { workingLayout } from './layout.js';

export function cast(x: Value, type: number): Value {
  if (x.type === type) return x;
  if (type === ElementType.float && x.known && x.data)
    return x.graph.literal(type, x.shape as number[], x.known as number[]);
  const known = type === ElementType.int32 || type === ElementType.int64 ? x.known : undefined;
  const { enter, leave } = workingLayout([x]);
  return leave(x.graph.node('Cast', [enter(x)], { type, known: x.planar ? undefined : known }, { to: type }));
}

/** ONNX takes sizes and most indices only in this type. */
export const asInt64 = (x: Value): Value => cast(x, ElementType.int64);
