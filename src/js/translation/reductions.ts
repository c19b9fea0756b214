// Operators that sum up or search an axis.
import { ElementType } from '../engine/module.js';
import { cast } from './cast.js';
import type { Value } from './graph.js';
import { axisOf, toChannelsLast } from './layout.js';
import { type Index, knownIndex, vectorOf } from './shapes.js';

export type Reduction = 'Sum' | 'Mean' | 'Max' | 'Min' | 'Prod' | 'L2' | 'Any' | 'All';

const GLOBAL_POOLS: Partial<Record<Reduction, string>> = { Mean: 'GlobalAveragePool', Max: 'GlobalMaxPool' };

/** With no axes it changes nothing. */
export function reduce(kind: Reduction, x: Value, along: readonly number[], keepDims = false): Value {
  const { graph, planar } = x;
  const axes = [...new Set(along.map((axis) => axisOf(axis, x.shape.length)))].sort((a, b) => a - b);
  if (axes.length === 0) return x;
  if (kind === 'Any' || kind === 'All') {
    return cast(reduce(kind === 'Any' ? 'Max' : 'Min', cast(x, ElementType.int32), axes, keepDims), ElementType.bool);
  }
  const shape = x.shape.flatMap((size, axis) => (!axes.includes(axis) ? [size] : keepDims ? [1] : []));
  const pool = GLOBAL_POOLS[kind];
  if (pool && planar?.shape.length === 4 && axes.join() === '1,2' && x.type === ElementType.float) {
    const pooled = graph.node(pool, [planar], { shape: [...planar.shape.slice(0, 2), 1, 1] });
    return keepDims ? toChannelsLast(pooled) : graph.node('Flatten', [pooled], { shape });
  }
  const keepdims = Number(keepDims);
  if (kind === 'Sum') return graph.node('ReduceSum', [x, graph.integers(axes)], { shape }, { keepdims });
  return graph.node(`Reduce${kind}`, [x], { shape }, { axes, keepdims });
}

export function argExtreme(opType: 'ArgMax' | 'ArgMin', x: Value, along: number, type: number): Value {
  const axis = axisOf(along, x.shape.length);
  const shape = x.shape.filter((_, other) => other !== axis);
  return cast(x.graph.node(opType, [x], { type: ElementType.int64, shape }, { axis, keepdims: 0 }), type);
}

/** The largest values along the last axis, in order, and their positions in int32. */
export function topK(x: Value, count: Index): [Value, Value] {
  const shape = [...x.shape.slice(0, -1), knownIndex(count)];
  const results = [{ shape }, { shape, type: ElementType.int64 }];
  const [values, indices] = x.graph.nodes('TopK', [x, vectorOf(x.graph, [count])], results);
  return [values, cast(indices, ElementType.int32)];
}
