// Shows how training goes: a bar on a terminal, and plain lines elsewhere.
import type { EpochResult, Progress } from '../../index.js';
import { count, duration, score } from '../format.js';
import { isInteractive, note, showStatus } from '../terminal.js';

const BAR_WIDTH = 20;
const PLAIN_LINE_MS = 30_000;

function epochLine(result: EpochResult): string {
  const { validationLoss, validationAccuracy = NaN } = result;
  const validation = validationLoss === undefined ? '' : `; validation ${score(validationLoss, validationAccuracy)}`;
  return `${score(result.loss, result.accuracy)}${validation} (${duration(result.seconds)})`;
}

/** The run's first epoch is the model's `firstEpoch`. */
export function progressPrinter(firstEpoch: number, epochs: number): (progress: Progress) => void {
  let lastLineAt = performance.now();
  return ({ epoch, loss, imagesPerSecond, fraction, secondsLeft, result }) => {
    const name = `Epoch ${epoch - firstEpoch + 1}/${epochs}`;
    const figures = `loss ${loss.toFixed(3)}, ${count(imagesPerSecond)}/s, ${duration(secondsLeft ?? 0)} left`;
    if (!result && isInteractive) {
      return showStatus(
        `${name} [${'#'.repeat(Math.round((fraction ?? 0) * BAR_WIDTH)).padEnd(BAR_WIDTH, '-')}] ${figures}`,
      );
    }
    if (!result && performance.now() - lastLineAt < PLAIN_LINE_MS) return;
    note(`${name}: ${result ? epochLine(result) : figures}`);
    lastLineAt = performance.now();
  };
}
