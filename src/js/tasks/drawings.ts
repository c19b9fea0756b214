// A backbone for drawings. It has no weights: it finds the ink in an image of any size, and gives it as a small square.
// All of that is in the graph, so a model with a head on it needs no other preparation, in any runtime.
import { boolean, type Check, integer, object, satisfying } from '../checks/check.js';
import { modelFields } from '../checks/model.js';
import { ElementType } from '../engine/module.js';
import { GraphWriter } from '../graph-writer.js';
import type { Model, ModelOptions } from '../types.js';

export interface DrawingOptions extends ModelOptions {
  /** The side of the result. Default 28. */
  size?: number;
  /** Default 1. */
  channels?: 1 | 3;
  /** Whether the ink is centred, and scaled to 20/28 of the side as in MNIST. Default `true`. */
  centre?: boolean;
  /** Whether the result is light on dark. Default `true`. */
  invert?: boolean;
}

const channelCount = satisfying('1 or 3', (value) => value === 1 || value === 3);
const drawingOptions = object(
  {},
  { ...modelFields, size: integer(1, 2 ** 12), channels: channelCount, centre: boolean, invert: boolean },
) as Check<DrawingOptions>;

const CENTRED_SHARE = 20 / 28;
/** Marks that are fainter than this share of the strongest, such as a scan's shadows, do not widen the ink's box. */
const LEAST_INK = 0.4;
const [ROWS, COLUMNS, CHANNELS] = [1, 2, 3];
const WHOLE_IMAGE = [ROWS, COLUMNS, CHANNELS];

type Operand = string | number;

/** Writes arithmetic on tensors of [batch, rows, columns, channels]. Reductions keep their axes. */
class Arithmetic {
  readonly graph = new GraphWriter('drawing');
  #count = 0;

  apply(opType: string, operands: Operand[], attributes?: Parameters<GraphWriter['node']>[3]): string {
    const inputs = operands.map((operand) => (typeof operand === 'number' ? this.graph.scalar(operand) : operand));
    return this.graph.node(opType, `ink/${opType}_${this.#count++}`, inputs, attributes);
  }

  add = (a: Operand, b: Operand): string => this.apply('Add', [a, b]);
  subtract = (a: Operand, b: Operand): string => this.apply('Sub', [a, b]);
  multiply = (a: Operand, b: Operand): string => this.apply('Mul', [a, b]);
  divide = (a: Operand, b: Operand): string => this.apply('Div', [a, b]);
  larger = (a: Operand, b: Operand): string => this.apply('Max', [a, b]);
  reduce = (kind: 'Max' | 'Min' | 'Mean', x: string, axes: number[]): string =>
    this.apply(`Reduce${kind}`, [x], { axes });
  reshape = (x: string, shape: number[]): string => this.apply('Reshape', [x, this.graph.integers(shape)]);
  permute = (x: string, axes: number[]): string => this.apply('Transpose', [x], { perm: axes });
}

/** Gives ink as positive and paper as 0. The paper is dark only if the border and the whole image both are. */
function inkOf(math: Arithmetic, image: string): string {
  const meanOf = (x: string): string => math.reduce('Mean', x, WHOLE_IMAGE);
  const edge = (axis: number, start: number): string =>
    math.apply('Slice', [image, ...[start, start + 1 || 2 ** 30, axis].map((value) => math.graph.integers([value]))]);
  const edges = [edge(ROWS, 0), edge(ROWS, -1), edge(COLUMNS, 0), edge(COLUMNS, -1)];
  const [border, whole] = [math.divide(math.apply('Sum', edges.map(meanOf)), edges.length), meanOf(image)];
  const light = math.larger(border, whole);
  const extremes = math.add(math.reduce('Min', image, WHOLE_IMAGE), math.reduce('Max', image, WHOLE_IMAGE));
  const isDark = math.apply('Less', [light, math.divide(extremes, 2)]);
  const onDark = math.subtract(image, math.apply('Min', [border, whole]));
  return math.apply('Relu', [math.apply('Where', [isDark, onDark, math.subtract(light, image)])]);
}

interface Span {
  /** The middle of each pixel along the axis, as [pixels]. */
  positions: string;
  middle: string;
  length: string;
}

function spanAlong(math: Arithmetic, ink: string, axis: number, centre: boolean): Span {
  const sizes = math.apply('Cast', [math.apply('Shape', [ink])], { to: ElementType.float });
  const pixels = math.reshape(math.apply('Gather', [sizes, math.graph.integers([axis])]), []);
  const positions = math.apply('Range', [0.5, pixels, 1]);
  if (!centre) return { positions, middle: math.divide(pixels, 2), length: pixels };

  const across = WHOLE_IMAGE.filter((other) => other !== axis);
  const strongest = math.reshape(math.reduce('Max', ink, across), [0, 1, 1, -1]);
  const hasInk = math.apply('Greater', [strongest, math.multiply(math.reduce('Max', strongest, [3]), LEAST_INK)]);
  const first = math.reduce('Min', math.apply('Where', [hasInk, positions, pixels]), [3]);
  const last = math.reduce('Max', math.apply('Where', [hasInk, positions, 0]), [3]);
  const length = math.divide(math.add(math.subtract(last, first), 1), CENTRED_SHARE);
  return { positions, middle: math.divide(math.add(first, last), 2), length };
}

/** The matrix [.., size, pixels] of a triangle filter, whose rows lie `step` apart around the span's middle. */
function filterFor(math: Arithmetic, { positions, middle }: Span, step: string, size: number): string {
  const offsets = math.reshape(math.apply('Range', [0.5 - size / 2, size / 2, 1]), [1, 1, size, 1]);
  const distances = math.apply('Abs', [math.subtract(positions, math.add(middle, math.multiply(offsets, step)))]);
  const radius = math.larger(step, 1);
  return math.divide(math.apply('Relu', [math.subtract(1, math.divide(distances, radius))]), radius);
}

/**
 * Takes dark ink on light paper and light on dark alike, and keeps its proportions. Put layers on its tensor
 * `'drawing'` with `withHead`. That has 256 levels from 0 to 1, so it can be kept as bytes.
 */
export async function drawingBackbone(options: DrawingOptions = {}): Promise<Model> {
  const checked = drawingOptions(options, 'drawingBackbone');
  const { size = 28, channels = 1, centre = true, invert = true, ...settings } = checked;
  const math = new Arithmetic();
  const ink = inkOf(math, math.graph.input('input', ['batch', 'height', 'width', channels]));
  const spans = [ROWS, COLUMNS].map((axis) => spanAlong(math, ink, axis, centre));
  const step = math.divide(math.larger(math.larger(spans[0].length, spans[1].length), 1), size);
  const [down, across] = spans.map((span) => filterFor(math, span, step, size));

  const rows = math.apply('MatMul', [down, math.permute(ink, [0, 3, 1, 2])]);
  const small = math.permute(math.apply('MatMul', [rows, math.permute(across, [0, 1, 3, 2])]), [0, 2, 3, 1]);
  // Shrinking leaves a thin line faint.
  const full = math.divide(small, math.larger(math.reduce('Max', small, WHOLE_IMAGE), 1e-6));
  const bytes = math.apply('Round', [math.multiply(invert ? full : math.subtract(1, full), 255)]);
  math.graph.output(math.graph.node('Div', 'drawing', [bytes, math.graph.scalar(255)]), [
    'batch',
    size,
    size,
    channels,
  ]);
  return math.graph.open({ preprocessing: { scale: 1 / 255, layout: 'nhwc' } }, settings);
}
