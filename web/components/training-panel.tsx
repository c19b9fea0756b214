// The curves, speed and settings of training.
import type { JSX } from 'preact';
import { training } from '../learning/training.js';
import { edit, editSettings, project } from '../project/current.js';
import { OPTIMIZERS, type Run, type Settings, validationAccuracyOf } from '../project/project.js';
import { useStore } from '../state/store.js';
import { Button, Check, NumberField, optionsOf, Select } from './fields.js';
import { Figure, Panel } from './panel.js';
import { RunChart, runColour } from './run-chart.js';
import { duration, percent, whole } from './wording.js';

function EarlierRuns({ runs }: { runs: Run[] }): JSX.Element {
  const forget = () => edit({ runs: project.value.runs.filter((run) => !runs.includes(run)) });
  return (
    <div class="row">
      <ul class="earlier note grow" aria-label="Earlier runs">
        {runs.map((run) => {
          const accuracy = validationAccuracyOf(run);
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

function SettingsForm(): JSX.Element {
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
        <NumberField label="Epochs" min={1} max={1000} {...bind('epochs')} />
      </div>
      <div class="row">
        <Check label="Shift, turn and zoom samples" {...bind('jitter')} />
        <Check label="Mirror them" {...bind('flip')} />
        <Check label="End early when it stops improving" {...bind('earlyStopping')} />
      </div>
    </fieldset>
  );
}

export function TrainingPanel(): JSX.Element {
  const { run, progress, phase } = useStore(training);
  const { runs, settings } = useStore(project);
  const earlier = runs.filter(({ number }) => number !== run?.number);
  const lastEpoch = run?.curve.findLast(({ accuracy }) => accuracy !== undefined);
  const left = phase === 'training' ? progress?.secondsLeft : null;
  return (
    <Panel
      id="training"
      step={3}
      title="Learn"
      note="Press Train. An epoch is one pass over the samples; the loss says how wrong it still is."
    >
      <div class="figures">
        <Figure id="loss" label="Loss" value={run?.curve.at(-1)?.loss?.toFixed(3)} />
        <Figure id="speed" label="Images a second" value={progress ? whole(progress.imagesPerSecond) : undefined} />
        <Figure id="left" label="Time left" value={left == null ? undefined : duration(left)} />
      </div>
      <RunChart kind="loss" run={run} earlier={earlier} epochs={settings.epochs} />
      <RunChart kind="accuracy" run={run} earlier={earlier} epochs={settings.epochs} />
      {lastEpoch && lastEpoch.validationLoss == null && (
        <p class="note">No samples were kept for scoring. A class needs four samples, or two recordings, for that.</p>
      )}
      {earlier.length > 0 && <EarlierRuns runs={earlier} />}
      <SettingsForm />
    </Panel>
  );
}
