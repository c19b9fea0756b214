// The curves, speed and settings of training.
import type { JSX } from 'preact';
import { setEpochs } from '../learning/layer-training.js';
import { hasWeights, training, validationScoreOf } from '../learning/training.js';
import { edit, editSettings, project } from '../project/current.js';
import {
  MIRRORS,
  OPTIMIZERS,
  type RecipeSettings,
  type Run,
  type Settings,
  sortsIntoClasses,
} from '../project/project.js';
import { useStore } from '../state/store.js';
import { Button, Check, NumberField, optionsOf, Select } from './fields.js';
import { Figure, Panel } from './panel.js';
import { RunChart, runColour } from './run-chart.js';
import { duration, percent, whole } from './wording.js';

function EarlierRuns({ runs }: { runs: Run[] }): JSX.Element {
  const forget = () =>
    edit({ runs: project.value.runs.filter((run) => !runs.includes(run) || hasWeights(project.value, run)) });
  return (
    <div class="row">
      <ul class="earlier note grow" aria-label="Earlier runs">
        {runs.map((run) => {
          const accuracy = validationScoreOf(run);
          return (
            <li key={run.number} class="key" style={{ '--key': `var(${runColour(run)})` }}>
              Run {run.number}: {run.label}
              {accuracy != null && `, ${percent(accuracy, 1)}`}
            </li>
          );
        })}
      </ul>
      <Button class="quiet" action={forget}>
        Forget
      </Button>
    </div>
  );
}

function LayerSettings(): JSX.Element {
  const settings = useStore(project, (state) => state.settings);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const bind = <Key extends keyof Settings>(key: Key) => ({
    value: settings[key],
    onChange: (value: Settings[Key]) => editSettings({ [key]: value }),
  });
  return (
    <fieldset class="stack" disabled={isBusy} aria-label="Settings">
      <div class="row fields">
        <Select label="Optimiser" options={optionsOf(OPTIMIZERS)} {...bind('optimizer')} />
        <NumberField label="Learning rate" min={0.000001} max={10} step="any" {...bind('learningRate')} />
        <NumberField label="Batch size" min={1} max={1024} {...bind('batchSize')} />
        <NumberField label="Epochs" min={1} max={1000} value={settings.epochs} onChange={setEpochs} />
      </div>
      <div class="row">
        <Check label="Shift, turn and zoom samples" {...bind('jitter')} />
        <Check label="Mirror them" {...bind('flip')} />
        <Check label="End early when it stops improving" {...bind('earlyStopping')} />
      </div>
    </fieldset>
  );
}

const RECIPE_EPOCHS = [0, 1, 2, 5, 10, 20, 50, 100];

function RecipeForm(): JSX.Element {
  const recipe = useStore(project, (state) => state.recipe);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const bind = <Key extends keyof RecipeSettings>(key: Key) => ({
    value: recipe[key],
    onChange: (value: RecipeSettings[Key]) => edit({ recipe: { ...recipe, [key]: value } }),
  });
  const epochs = [...new Set([...RECIPE_EPOCHS, recipe.epochs])].map(
    (count) => [count, count ? String(count) : 'Automatic'] as const,
  );
  return (
    <fieldset class="stack" disabled={isBusy} aria-label="Settings">
      <div class="row fields">
        <Select label="Epochs" options={epochs} {...bind('epochs')} />
        <Select label="Mirror photos" options={optionsOf(MIRRORS)} {...bind('mirror')} />
      </div>
      <Check label="Also tune the backbone: slower, and often better" {...bind('fineTune')} />
    </fieldset>
  );
}

export function TrainingPanel(): JSX.Element {
  const { run, progress, phase } = useStore(training);
  const { kind, runs, settings, usesLayers } = useStore(project);
  const earlier = runs.filter(({ number }) => number !== run?.number);
  const epochs = run?.curve.filter(({ position }) => position % 1 === 0) ?? [];
  const isUnscored =
    epochs.length > 0 && epochs.every((point) => (point.validationLoss ?? point.validationAccuracy) == null);
  const { secondsLeft, fraction } = (phase === 'training' && progress) || {};
  const imagesPerSecond = progress?.imagesPerSecond;
  const sorts = sortsIntoClasses(kind);
  return (
    <Panel
      id="training"
      step={sorts ? 3 : 4}
      title="Learn"
      note="Press Train. An epoch is one pass over the samples; the loss says how wrong it still is."
    >
      <div class="figures">
        <Figure id="loss" label="Loss" value={run?.curve.at(-1)?.loss?.toFixed(3)} />
        {usesLayers ? (
          <Figure
            id="speed"
            label="Images a second"
            value={imagesPerSecond === undefined ? undefined : whole(imagesPerSecond)}
          />
        ) : (
          <Figure id="done" label="Done" value={fraction == null ? undefined : percent(fraction)} />
        )}
        <Figure id="left" label="Time left" value={secondsLeft == null ? undefined : duration(secondsLeft)} />
      </div>
      <div class="charts">
        <RunChart kind="loss" run={run} earlier={earlier} epochs={settings.epochs} />
        {kind !== 'values' && (
          <RunChart
            kind={kind === 'objects' || kind === 'regions' ? 'score' : 'accuracy'}
            run={run}
            earlier={earlier}
            epochs={settings.epochs}
          />
        )}
      </div>
      {isUnscored && (
        <p class="note">
          No samples were kept for scoring.{' '}
          {sorts
            ? 'A class needs four samples, or two recordings,'
            : 'It needs four photos that you annotated yourself'}{' '}
          for that.
        </p>
      )}
      {earlier.length > 0 && <EarlierRuns runs={earlier} />}
      {usesLayers ? <LayerSettings /> : <RecipeForm />}
    </Panel>
  );
}
