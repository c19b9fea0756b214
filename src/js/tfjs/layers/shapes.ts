// Keras's layers that move values about, and so change the shape.
import { integer, list } from '../../checks/check.js';
import { shapeText } from '../../checks/tensor.js';
import { calculate } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { countOf, type Value } from '../../translation/graph.js';
import { requireRank, toChannelsLast, transpose } from '../../translation/layout.js';
import { depthToSpace, pad } from '../../translation/padding.js';
import { enlarge, resize } from '../../translation/resizing.js';
import { reshape, tile, unsqueeze } from '../../translation/shapes.js';
import { sizeOf, sliceAxes } from '../../translation/slicing.js';
import { perAxis, type Settings } from './settings.js';
import { forRanks, imageStep, type LayerReader, type Step, step } from './step.js';

function flatten(settings: Settings): Step {
  const { isChannelsFirst } = settings;
  return step('flatten', (x) =>
    x.graph.node('Flatten', [isChannelsFirst ? toChannelsLast(x) : x], {
      shape: [x.shape[0], countOf(x.shape.slice(1))],
    }),
  );
}

function reshaping(settings: Settings): Step {
  const sizes = [settings.get('target_shape')].flat().map((size) => size ?? -1);
  const target = list(integer(-1), 1, 7)(sizes, 'targetShape');
  return step('reshape', (x) => {
    const count = countOf(x.shape.slice(1));
    const open = target.filter((size) => size === -1).length;
    const whole = target.map((size) => (size === -1 && count !== null ? count / -countOf(target)! : size));
    if (
      open > 1 ||
      target.includes(0) ||
      !whole.every(Number.isInteger) ||
      (count !== null && countOf(whole) !== count)
    ) {
      throw invalid(`Its input of shape ${shapeText(x.shape)} does not fill the shape ${shapeText(target)}.`);
    }
    return reshape(x, [sizeOf(x, 0), ...whole]);
  });
}

/** What lies before and after each spatial axis. */
function marginsOf(settings: Settings, key: string, rank: number, fallback: number): number[][] {
  const given = settings.get(key) ?? fallback;
  const pair = perAxis(2, 0);
  if (rank === 1) return [pair(given, key)];
  return Array.isArray(given) ? list(pair, rank, rank)(given, key) : Array<number[]>(rank).fill(pair(given, key));
}

function zeroPadding(settings: Settings, rank: number): Step {
  const margins = marginsOf(settings, 'padding', rank, 1);
  return imageStep(settings, `zeroPadding${rank}d`, (x) => pad(x, [[0, 0], ...margins, [0, 0]]));
}

function cropping(settings: Settings, rank: number): Step {
  const ranges = marginsOf(settings, 'cropping', rank, 0).map(([start, after], axis) => ({
    axis: axis + 1,
    start,
    end: -after || undefined,
  }));
  return imageStep(settings, `cropping${rank}d`, (x) => {
    requireRank(x, rank + 2);
    const cropped = sliceAxes(x, ranges);
    if (cropped.shape.includes(0)) throw invalid(`It leaves nothing of its input of shape ${shapeText(x.shape)}.`);
    return cropped;
  });
}

function repeatAlong(x: Value, count: number, spatialAxis: number): Value {
  const axis = spatialAxis + 1;
  const copies = tile(unsqueeze(x, [axis + 1]), [1, ...x.shape.map((_, other) => (other === axis ? count : 1))]);
  return reshape(
    copies,
    x.shape.map((_, other) => (other === axis ? calculate('Mul', sizeOf(x, axis), count) : sizeOf(x, other))),
  );
}

function upSampling(settings: Settings, rank: number): Step {
  const factors = settings.read('size', perAxis(rank), 2);
  const method = rank === 2 ? settings.word('interpolation', 'nearest', 'bilinear') : 'nearest';
  const halfPixelCenters = method === 'bilinear' && settings.writer.centresPixels;
  return imageStep(settings, `upSampling${rank}d`, (x) => {
    requireRank(x, rank + 2);
    return rank === 2 ? enlarge(x, factors, { method, halfPixelCenters }) : factors.reduce(repeatAlong, x);
  });
}

const sizeIn = (settings: Settings): number[] =>
  ['height', 'width'].map((key) => settings.read(key, integer(1, 2 ** 14)));

function resizing(settings: Settings): Step {
  for (const key of ['crop_to_aspect_ratio', 'pad_to_aspect_ratio', 'antialias']) settings.allow(key, false);
  settings.dismiss('fill_mode', 'fill_value');
  const [size, method] = [sizeIn(settings), settings.word('interpolation', 'bilinear', 'nearest')];
  // TF.js's layer aligns the corners.
  const isKeras = settings.writer.kerasMajor > 0;
  return imageStep(settings, 'resizing', (x) =>
    resize(x, size, { method, alignCorners: !isKeras, halfPixelCenters: isKeras }),
  );
}

function centreCrop(settings: Settings): Step {
  const size = sizeIn(settings);
  if (settings.writer.kerasMajor === 0) settings.problems.push("TF.js's form of this layer");
  return imageStep(settings, 'cropping2d', (x) => {
    requireRank(x, 4);
    const ranges = size.map((side, at) => {
      const spare = (x.shape[at + 1] ?? -1) - side;
      if (spare < 0) throw unsupported('a crop from an image that may be smaller');
      return { axis: at + 1, start: spare >> 1, end: (spare >> 1) + side };
    });
    return sliceAxes(x, ranges);
  });
}

export const SHAPES: Record<string, LayerReader> = {
  Flatten: flatten,
  Reshape: reshaping,
  Permute(settings) {
    const order = settings.read('dims', list(integer(1), 1, 7));
    return step('permute', (x) => transpose(x, [0, ...order]));
  },
  RepeatVector(settings) {
    const count = settings.read('n', integer(1));
    return step('repeatVector', (x) => tile(unsqueeze(x, [1]), [1, count, 1]));
  },
  ...forRanks('ZeroPadding#D', zeroPadding),
  ...forRanks('Cropping#D', cropping),
  ...forRanks('UpSampling#D', upSampling),
  Resizing: resizing,
  CenterCrop: centreCrop,
  // UpscalerJS's own layers.
  ...forRanks(
    'PixelShuffle#x',
    (settings, block) => {
      settings.allow('scale', block);
      return step('depthToSpace', (x) => depthToSpace(x, block));
    },
    [2, 3, 4, 8],
  ),
};
