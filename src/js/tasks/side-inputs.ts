// The inputs that some models take beside the image. They are known by their names, and hold nothing of the image.
import { rawFeed } from '../calls/run.js';
import { elementCount } from '../checks/tensor.js';
import type { Feed, InputArray, InputPort } from '../engine/module.js';
import type { Core } from '../model/core.js';
import { isFloating } from '../model/feeds.js';

export const TARGET_SIZES = 'orig_target_sizes';

/** What boxes are scaled to. It is given as both sides, since exports disagree on which comes first. */
export const TARGET_SIDE = 1024;

/** For each name, the usual shape for an image of that height and width, and the value that fills it. */
const SIDE_INPUTS = new Map<string, (height: number, width: number) => [shape: number[], value: number]>([
  [TARGET_SIZES, () => [[1, 2], TARGET_SIDE]],
  // It marks the pixels that are no padding.
  ['pixel_mask', (height, width) => [[1, height, width], 1]],
]);

const sideInputs = ({ facts: { inputs } }: Core): InputPort[] => inputs.filter(({ name }) => SIDE_INPUTS.has(name));

/** The model as one that takes only the image. */
export function withoutSideInputs(core: Core): Core {
  const inputs = core.facts.inputs.filter(({ name }) => !SIDE_INPUTS.has(name));
  return { ...core, facts: { ...core.facts, inputs } };
}

export function sideFeeds(core: Core, [height, width]: readonly number[]): { feed: Feed; data?: InputArray }[] {
  return sideInputs(core).map((port) => {
    const [usual, value] = SIDE_INPUTS.get(port.name)!(height, width);
    const shape = usual.map((size, axis) => port.shape?.[axis] ?? size);
    const data = new (isFloating(port.type) ? Float32Array : Int32Array)(elementCount(shape)).fill(value);
    return rawFeed(core, port, { data, shape });
  });
}
