// Writes quantised tensors as ONNX's QuantizeLinear and DequantizeLinear. Operators work on the real values between.
import { ElementType } from '../engine/module.js';
import { elementwise } from '../translation/arithmetic.js';
import { cast } from '../translation/cast.js';
import { invalid, unsupported } from '../translation/faults.js';
import type { ImportedGraph, Size, Value } from '../translation/graph.js';
import { transpose } from '../translation/layout.js';
import type { Quantization } from './file.js';

export interface Quantized {
  integers: Value;
  quantization: Quantization;
}

const RANGES: Record<number, [least: number, most: number]> = {
  [ElementType.int8]: [-128, 127],
  [ElementType.uint8]: [0, 255],
  [ElementType.int16]: [-32768, 32767],
  [ElementType.int32]: [0, 0],
};

const origins = new WeakMap<Value, Quantized>();

/** What a result of `dequantize` was made of. */
export const originOf = (real: Value): Quantized | undefined => origins.get(real);

/** The scale and the zero point, as ONNX takes them. */
function parametersOf(graph: ImportedGraph, type: number, { scales, zeroPoints }: Quantization): Value[] {
  const [least, most] = RANGES[type];
  if (zeroPoints.some((zero) => zero < least || zero > most)) throw invalid("A zero point is out of its type's range.");
  const shape = scales.length === 1 ? [] : [scales.length];
  return [graph.literal(ElementType.float, shape, scales), graph.literal(type, shape, zeroPoints)];
}

function requireScalesFit({ length }: number[], size: Size): void {
  if (length > 1 && length !== size) throw invalid(`There are ${length} scales for an axis of another size.`);
}

function realOf(integers: Value, quantization: Quantization): Value {
  const { graph, type, shape } = integers;
  const { scales, axis } = quantization;
  requireScalesFit(scales, shape[axis]);
  const [scale, zero] = parametersOf(graph, type, quantization);
  if (scales.length > 1) {
    if (type === ElementType.int16) throw unsupported('int16 tensors with a scale for each channel');
    return graph.node('DequantizeLinear', [integers, scale, zero], { type: ElementType.float }, { axis });
  }
  if (type !== ElementType.int16)
    return elementwise('DequantizeLinear', [integers, scale, zero], {}, ElementType.float);
  // The two operators take int16 only from opset 21 on.
  const steps = elementwise('Sub', [cast(integers, ElementType.float), cast(zero, ElementType.float)]);
  return elementwise('Mul', [steps, scale]);
}

export function dequantize(integers: Value, quantization: Quantization): Value {
  const real = realOf(integers, quantization);
  origins.set(real, { integers, quantization });
  return real;
}

/** With `isOutput`, the last node is the one that quantises, so that its input can stand for the output. */
export function quantize(real: Value, type: number, quantization: Quantization, isOutput = false): Value {
  if (quantization.scales.length > 1) throw unsupported('a computed tensor with a scale for each channel');
  const [scale, zero] = parametersOf(real.graph, type, quantization);
  if (type === ElementType.int16) {
    const steps = elementwise('Round', [elementwise('Div', [real, scale])]);
    return cast(
      elementwise('Clip', [elementwise('Add', [steps, cast(zero, ElementType.float)]), ...RANGES[type]]),
      type,
    );
  }
  if (isOutput) return real.graph.node('QuantizeLinear', [real, scale, zero], { type });
  return elementwise('QuantizeLinear', [real, scale, zero], {}, type);
}

/** Quantised weights are transposed as integers, so that nothing stands between their DequantizeLinear and its reader. */
export function transposeWeights(weights: Value, order: readonly number[]): Value {
  const origin = originOf(weights);
  if (!origin?.integers.data) return transpose(weights, order);
  const { integers, quantization } = origin;
  return weights.graph.derived(weights, `integers transposed ${order.join()}`, () =>
    dequantize(transpose(integers, order), { ...quantization, axis: order.indexOf(quantization.axis) }),
  );
}

/** A bias of integers counts in the steps of the products that it is added to. */
export function dequantizeBias(bias: Value, x: Value, weights: Value): Value {
  const [input, filter] = [x, weights].map((operand) => originOf(operand)?.quantization);
  if (!input || !filter)
    throw invalid('Its bias is of integers, but its input and its weights are not both quantised.');
  requireScalesFit(filter.scales, bias.shape[0]);
  const scales = filter.scales.map((scale) => Math.fround(scale * input.scales[0]));
  if (bias.type === ElementType.int32) return dequantize(bias, { scales, zeroPoints: scales.map(() => 0), axis: 0 });
  return elementwise('Mul', [
    cast(bias, ElementType.float),
    bias.graph.literal(ElementType.float, [scales.length], scales),
  ]);
}
