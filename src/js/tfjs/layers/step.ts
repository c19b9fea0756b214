// What a Keras layer is translated to. Its settings are read first, so that all refusals come before any download.
import type { Size, Value } from '../../translation/graph.js';
import { toChannelsFirst, toChannelsLast } from '../../translation/layout.js';
import type { Settings } from './settings.js';

export interface Context {
  /** What the step before it gave, or for the first what the layer is applied to. All have Keras's layout. */
  inputs: Value[];
  layerInputs: Value[];
  /**
   * The next weight, in Keras's order. It may be stored under any of the roles, and a null in `shape` fits any size.
   * A role may start with the part of the layer that has it, as in "forward/kernel".
   */
  weight(shape: readonly Size[], ...roles: string[]): Value;
}

/** One layer of the loaded model. It may have one node with weights. */
export interface Step {
  /** As `summary` shows it. */
  type: string;
  /** Set if the step ends in one. */
  activation?: string;
  apply(context: Context): Value | Value[];
}

export type LayerReader = (settings: Settings) => Step | Step[];

/** For a layer that takes one input. */
export const step = (type: string, apply: (x: Value, context: Context) => Value): Step => ({
  type,
  apply: (context) => apply(context.inputs[0], context),
});

/** Gives `apply` its input with the channels last, whatever the layer's `data_format`. */
export function imageStep(settings: Settings, type: string, apply: (x: Value, context: Context) => Value): Step {
  if (!settings.isChannelsFirst) return step(type, apply);
  return step(type, (x, context) => toChannelsFirst(apply(toChannelsLast(x), context)));
}

/** One entry for each number of spatial axes, as in `forRanks('Conv#D', ...)`. */
export const forRanks = (
  pattern: string,
  read: (settings: Settings, rank: number) => Step | Step[],
  ranks = [1, 2, 3],
): Record<string, LayerReader> =>
  Object.fromEntries(
    ranks.map((rank) => [pattern.replace('#', String(rank)), (settings: Settings) => read(settings, rank)]),
  );
