// The page's frame, and which panel goes where.
import type { JSX } from 'preact';
import type { Session } from '../state/session.js';
import type { State } from '../state/state.js';
import { BackendPanel } from './backend-panel.js';
import { NetworkPanel } from './network-panel.js';
import { SamplesPanel } from './samples-panel.js';
import { TrainingPanel } from './training-panel.js';

export function App({ state, session }: { state: State; session: Session }): JSX.Element {
  return (
    <>
      <header class="masthead">
        <h1>
          <img src="icon.svg" alt="" width="30" height="30" />
          Convlet
        </h1>
        <p>A convolutional network that learns in this tab. Nothing leaves your device.</p>
      </header>
      {state.error && (
        <p class="error" role="alert">
          {state.error}
        </p>
      )}
      <main>
        <TrainingPanel state={state} session={session} />
        <BackendPanel state={state} session={session} />
        <SamplesPanel samples={state.samples} predictions={state.run.predictions} />
        <NetworkPanel summary={state.summary} />
      </main>
      <footer>
        The images are a part of Fashion-MNIST, by Zalando Research, under the MIT licence.{' '}
        <a href="THIRD-PARTY-NOTICES.txt">Other licences</a>
      </footer>
    </>
  );
}
