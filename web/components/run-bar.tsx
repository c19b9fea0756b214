// The controls of training and its main figure, which stay in sight while the page scrolls.
import type { BackendName } from 'convlet';
import type { JSX } from 'preact';
import { device } from '../learning/device.js';
import { network, resetWeights } from '../learning/network.js';
import { isUnfinished, pause, train, training } from '../learning/training.js';
import { validationAccuracyOf } from '../project/project.js';
import { useStore } from '../state/store.js';
import { Button } from './fields.js';
import { Figure } from './panel.js';
import { BACKEND_NAMES, duration, percent, whole } from './wording.js';

function statusText({ phase, run, progress, backend }: typeof training.value, net: typeof network.value): string {
  if (phase === 'starting') return 'Starting…';
  if (phase === 'pausing') return 'Pausing…';
  // Until there is a model, it is not known whether its weights are saved ones.
  if (!net.model) return net.problem ? 'The network cannot be made yet.' : 'Making the network…';
  const position = run?.curve.at(-1)?.position;
  if (!run || position === undefined) return 'Ready, with random weights.';
  const where = `${Math.ceil(position)} of ${run.goal}${backend ? ` on ${BACKEND_NAMES[backend]}` : ''}`;
  if (phase === 'idle') return isUnfinished(run) ? `Paused in epoch ${where}.` : `Finished epoch ${where}.`;
  return `Epoch ${where}${progress?.secondsLeft == null ? '' : `, ${duration(progress.secondsLeft)} left`}`;
}

/** A short form of the status panel, which is far down the page. */
function Speeds(): JSX.Element {
  const choice = useStore(device, (state) => state.choice);
  const speeds = Object.entries(choice?.imagesPerSecond ?? {}).flatMap(([backend, speed]) =>
    speed === null ? [] : `${BACKEND_NAMES[backend as BackendName]} ${whole(speed)}`,
  );
  return (
    <a class="note speeds" href="#engine">
      {speeds.length > 0 ? `${speeds.join(', ')} images/s` : 'Back ends'}
    </a>
  );
}

export function RunBar(): JSX.Element {
  const state = useStore(training);
  const net = useStore(network);
  const idle = state.phase === 'idle';
  const isPaused = idle && isUnfinished(state.run);
  const accuracy = state.run && validationAccuracyOf(state.run);
  return (
    <section class="run-bar" aria-label="Run">
      <div class="row controls">
        <Button class="primary" disabled={!idle} action={train}>
          Train
        </Button>
        <Button disabled={idle && !isPaused} action={isPaused ? train : pause}>
          {isPaused ? 'Continue' : 'Pause'}
        </Button>
        <Button disabled={!idle || !state.run} action={resetWeights}>
          Reset
        </Button>
      </div>
      <p class="note" id="status">
        {statusText(state, net)}
      </p>
      <Speeds />
      <Figure id="accuracy" label="Validation accuracy" value={accuracy == null ? undefined : percent(accuracy, 1)} />
    </section>
  );
}
