// The controls of training, its three figures and its curve.
import type { JSX } from 'preact';
import type { Session } from '../state/session.js';
import type { State } from '../state/state.js';
import { LossChart } from './loss-chart.js';
import { BACKEND_NAMES, duration, NO_FIGURE, percent, whole } from './wording.js';

function statusText({ phase, run: { progress, curve, goal }, backend, benchmarking }: State): string {
  if (phase === 'starting') return benchmarking ? 'Starts as soon as the back ends are timed…' : 'Starting…';
  if (phase === 'stopping') return 'Stopping…';
  if (!progress || !backend) return 'Ready, with random weights.';
  const where = `${progress.epoch + 1} of ${goal} on ${BACKEND_NAMES[backend]}`;
  if (phase === 'training') return `Epoch ${where}, ${duration(progress.secondsLeft ?? 0)} left`;
  return curve.at(-1)?.position === goal ? `Finished epoch ${where}.` : `Stopped in epoch ${where}.`;
}

function Figure({ id, label, value }: { id: string; label: string; value: string | undefined }): JSX.Element {
  return (
    <div class="figure">
      <label for={id}>{label}</label>
      {/* A screen reader would otherwise read out ten figures a second. */}
      <output id={id} aria-label={label} aria-live="off" class={value ? undefined : 'unmeasured'}>
        {value ?? NO_FIGURE}
      </output>
    </div>
  );
}

export function TrainingPanel({ state, session }: { state: State; session: Session }): JSX.Element {
  const { progress, lastEpoch, curve, goal } = state.run;
  const idle = state.phase === 'idle';
  const accuracy = lastEpoch?.validationAccuracy;
  return (
    <section class="panel training" aria-labelledby="training-title">
      <div class="training-head">
        <div>
          <h2 id="training-title">Teach it to tell clothes apart</h2>
          <p class="note">It learns from 6,000 photos of ten kinds, and is scored on 1,000 others after each epoch.</p>
        </div>
        <div class="controls">
          <button type="button" class="primary" disabled={!idle} onClick={() => void session.train()}>
            Train
          </button>
          <button type="button" disabled={idle || state.phase === 'stopping'} onClick={() => session.stop()}>
            Stop
          </button>
          <button type="button" disabled={!idle || !progress} onClick={() => void session.reset()}>
            Reset
          </button>
        </div>
      </div>
      <div class="figures">
        <Figure id="accuracy" label="Validation accuracy" value={accuracy == null ? undefined : percent(accuracy, 1)} />
        <Figure id="speed" label="Images a second" value={progress ? whole(progress.imagesPerSecond) : undefined} />
        <Figure id="loss" label="Loss" value={progress?.loss.toFixed(3)} />
      </div>
      <LossChart curve={curve} goal={goal} />
      <p class="note status" id="status">
        {statusText(state)}
      </p>
    </section>
  );
}
