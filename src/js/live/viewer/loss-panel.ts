// Draws the loss of every step, and tells the latest epoch's result.
import type { EpochResult } from '../../types.js';
import type { TrainingMetric } from '../training-log.js';
import { byId, setText } from './elements.js';

const MOST_POINTS = 400;
const losses: number[] = [];

/** A regression's accuracy is NaN, which arrives through JSON as null. */
const score = (loss: number, accuracy?: number | null): string =>
  `loss ${loss.toFixed(3)}${typeof accuracy === 'number' ? `, accuracy ${(100 * accuracy).toFixed(1)}%` : ''}`;

function epochText({ epoch, loss, accuracy, validationLoss, validationAccuracy }: EpochResult): string {
  const validation =
    typeof validationLoss === 'number' ? `; validation ${score(validationLoss, validationAccuracy)}` : '';
  return `Epoch ${epoch + 1}: ${score(loss, accuracy)}${validation}`;
}

function drawCurve(): void {
  const canvas = byId<HTMLCanvasElement>('loss');
  const { width, height } = canvas;
  const stride = Math.ceil(losses.length / MOST_POINTS);
  const means = Array.from({ length: Math.ceil(losses.length / stride) }, (_, point) => {
    const part = losses.slice(point * stride, (point + 1) * stride);
    return part.reduce((a, b) => a + b) / part.length;
  });
  const top = Math.max(...means) || 1;
  const context = canvas.getContext('2d')!;
  context.clearRect(0, 0, width, height);
  Object.assign(context, { strokeStyle: '#f5b73d', lineWidth: 2, fillStyle: '#a5adba', font: '22px system-ui' });
  context.beginPath();
  means.forEach((mean, point) => context.lineTo((width * point) / (means.length - 1), height * (1 - mean / top)));
  context.stroke();
  context.fillRect(0, height - 1, width, 1);
  context.textAlign = 'right';
  context.fillText(`now ${means.at(-1)!.toFixed(3)}, scale 0 to ${top.toFixed(2)}`, width, 22);
  canvas.ariaLabel = `The training loss of ${losses.length} steps`;
}

export function showMetrics(metrics: TrainingMetric[]): void {
  const known = losses.length;
  for (const metric of metrics) {
    if ('result' in metric) setText(byId('epoch'), epochText(metric.result));
    else losses.push(...metric.losses);
  }
  if (losses.length > known) drawCurve();
}
