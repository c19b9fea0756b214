// The button that checks every back end, and the report that it gives.
import type { CheckReport } from 'convlet';
import type { JSX } from 'preact';
import { backendCheck, runBackendCheck, stopBackendCheck } from '../learning/backend-check.js';
import { training } from '../learning/training.js';
import { messageOf, tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { copyText } from './download.js';
import { Button } from './fields.js';
import { BACKEND_NAMES } from './wording.js';

const STATES: Record<CheckReport['backends'][number]['state'], string> = {
  right: 'gives the right results',
  wrong: 'gives wrong results',
  failed: 'failed while it worked',
  unavailable: 'cannot be used here',
};

function summaryOf({ backends, isWrong }: CheckReport): string {
  const findings = backends.map(({ name, state }) => `${BACKEND_NAMES[name]} ${STATES[state]}.`);
  return [...findings, ...(isWrong ? ['Please copy the results into a bug report.'] : [])].join(' ');
}

export function BackendCheck(): JSX.Element {
  const { progress, report } = useStore(backendCheck);
  const isTraining = useStore(training, ({ phase }) => phase !== 'idle');
  return (
    <div class="stack" id="backend-check">
      <h3>Are the numbers right?</h3>
      <p class="note">
        Compares each back end with a plain reference, and times it, which takes a minute or two. Nothing is sent
        anywhere.
        {isTraining && !progress && ' Pause training first, since it would spoil the timings.'}
      </p>
      <div class="row">
        <Button disabled={isTraining && !progress} action={progress ? stopBackendCheck : runBackendCheck}>
          {progress ? 'Stop the check' : 'Check the back ends'}
        </Button>
        {progress && <progress class="grow" aria-label="Checking the back ends" value={progress.share} />}
        {report && (
          <Button action={() => copyText(report.text).then(() => tell('The results are on the clipboard.'))}>
            Copy the results
          </Button>
        )}
      </div>
      {progress && <p class="note">{messageOf(progress.message)}</p>}
      <p class={report?.isWrong ? 'problem' : 'reason'} aria-live="polite">
        {report && summaryOf(report)}
      </p>
      {report && (
        <pre tabIndex={0} role="group" aria-label="The results of the check">
          {report.text}
        </pre>
      )}
    </div>
  );
}
