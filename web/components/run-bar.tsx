// The controls of training and its main figure, which stay in sight while the page scrolls.
import type { BackendName } from 'convlet';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { backboneFiles } from '../learning/backbones.js';
import { continueRun, pause, reset, step, train } from '../learning/controls.js';
import { device } from '../learning/device.js';
import { network } from '../learning/network.js';
import { changeSince } from '../learning/recipe-training.js';
import { results } from '../learning/results.js';
import { isUnfinished, positionOf, training, validationScoreOf } from '../learning/training.js';
import { project } from '../project/current.js';
import { history } from '../project/history.js';
import type { Project } from '../project/project.js';
import { useStore } from '../state/store.js';
import { Button } from './fields.js';
import { Icon } from './icons.js';
import { Figure } from './panel.js';
import { SCORE_NAMES, scoreText } from './score-names.js';
import { BACKEND_NAMES, byteSize, duration, whole } from './wording.js';

type Training = typeof training.value;
type Change = ReturnType<typeof changeSince>;

const BUSY_TEXTS = { starting: 'Starting…', pausing: 'Pausing…', scoring: 'Scoring…' };

const timeLeft = ({ progress }: Training): string =>
  progress?.secondsLeft == null ? '' : `, ${duration(progress.secondsLeft)} left`;

function layersStatus(state: Training, net: typeof network.value, { checkpoint }: Project): string {
  const { phase, run, backend } = state;
  // Until there is a model, it is not known whether its weights are saved ones.
  if (!net.model) return net.problem ? 'The network cannot be made yet.' : 'Making the network…';
  if (!run || run.curve.length === 0) {
    return checkpoint
      ? 'Ready, with new random weights, since the classes or the network have changed.'
      : 'Ready, with random weights.';
  }
  const where = `${Math.ceil(positionOf(run))} of ${run.goal}${backend ? ` on ${BACKEND_NAMES[backend]}` : ''}`;
  if (phase === 'idle') return isUnfinished(run) ? `Paused in epoch ${where}.` : `Finished epoch ${where}.`;
  return `Epoch ${where}${timeLeft(state)}`;
}

function recipeStatus(state: Training, { paused }: Project, change: Change): string {
  const { phase, run, progress } = state;
  if (!run) return 'Ready. It has not learnt your photos yet.';
  if (phase !== 'idle')
    return `${progress?.epoch ? `Epoch ${progress.epoch} of ${run.goal}` : 'Reading the photos'}${timeLeft(state)}`;
  const news = change === 'more samples' ? 'There are new samples' : `The ${change} have changed`;
  if (!paused) return `Finished epoch ${run.goal} of ${run.goal}.${change ? ` ${news} since: press Train.` : ''}`;
  const where = `Paused in epoch ${Math.min(positionOf(run) + 1, run.goal)} of ${run.goal}.`;
  if (!change) return where;
  return `${where} ${news}: Train starts anew${change === 'more samples' ? ' with them, and Continue goes on without' : ''}.`;
}

/** A short form of the status panel, which is far down the page. */
function Speeds(): JSX.Element {
  const choice = useStore(device, (state) => state.choice);
  const speeds = (Object.keys(choice?.imagesPerSecond ?? {}) as BackendName[]).flatMap((backend) => {
    const speed = choice!.imagesPerSecond[backend];
    return speed === null
      ? []
      : `${BACKEND_NAMES[backend]} ${choice!.isPredicted[backend] ? 'about ' : ''}${whole(speed)}`;
  });
  return (
    <a class="note speeds" href="#engine">
      {speeds.length > 0 ? `${speeds.join(', ')} images/s` : 'Back ends'}
    </a>
  );
}

function HistoryButton({ direction, label }: { direction: 'undo' | 'redo'; label: string }): JSX.Element {
  const next = useStore(history, (state) => state[direction].at(-1));
  return (
    <Button
      class="square"
      aria-label={label}
      title={next ? `${label} ${next.what}` : label}
      repeats
      disabled={!next}
      action={() => step(direction)}
    >
      <Icon name={direction} />
    </Button>
  );
}

export function RunBar(): JSX.Element {
  const [state, net, own] = [useStore(training), useStore(network), useStore(project)];
  const [{ latest }, { download }] = [useStore(results), useStore(backboneFiles)];
  const { kind, usesLayers, paused, trained, recipe, classes, batches, photos } = own;
  const { phase, run } = state;
  const change = useMemo(
    () => (usesLayers || !(paused ?? trained) ? null : changeSince((paused ?? trained)!, own)),
    [usesLayers, paused, trained, recipe, classes, batches, photos],
  );
  const idle = phase === 'idle';
  const isPaused = idle && (usesLayers ? isUnfinished(run) : paused !== null && (!change || change === 'more samples'));
  // Until a recipe's first model is there to be scored, its latest epoch tells how it is doing.
  const score =
    latest?.score ?? (!usesLayers && !trained && kind !== 'tags' && run ? validationScoreOf(run) : undefined);

  let status = usesLayers ? layersStatus(state, net, own) : recipeStatus(state, own, change);
  if (phase !== 'idle' && phase !== 'training') status = BUSY_TEXTS[phase];
  if (phase === 'starting' && download)
    status = `Downloading, ${byteSize(download.loaded)} of ${byteSize(download.total)}`;
  return (
    <section class="run-bar" aria-label="Run">
      <div class="row controls">
        <Button class="primary" disabled={!idle} action={train}>
          Train
        </Button>
        <Button
          disabled={!isPaused && phase !== 'starting' && phase !== 'training'}
          action={isPaused ? continueRun : pause}
        >
          {isPaused ? 'Continue' : 'Pause'}
        </Button>
        <Button disabled={!idle || !run} action={reset}>
          Reset
        </Button>
        <HistoryButton direction="undo" label="Undo" />
        <HistoryButton direction="redo" label="Redo" />
      </div>
      <p class="note" id="status">
        {status}
      </p>
      {usesLayers && <Speeds />}
      <Figure
        id="accuracy"
        label={SCORE_NAMES[kind].headline}
        value={score == null ? undefined : scoreText(kind, score)}
      />
    </section>
  );
}
