// The page's frame, its notices, and which panel goes where.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { slowWhileUnseen } from './learning/live.js';
import { projectStatus } from './project/current.js';
import { notices, showError } from './state/notices.js';
import { useStore } from './state/store.js';
import { BuildPanel } from './components/build-panel.js';
import { CollectPanel } from './components/collect-panel.js';
import { KeepPanel } from './components/keep-panel.js';
import { ProjectBar } from './components/project-bar.js';
import { RunBar } from './components/run-bar.js';
import { SamplesPanel } from './components/samples-panel.js';
import { StatusPanel } from './components/status-panel.js';
import { TrainingPanel } from './components/training-panel.js';
import { UnderstandPanel } from './components/understand-panel.js';

const PHOTO_TOOLS = '#photo-tools';

function Notices(): JSX.Element {
  const { error, news } = useStore(notices);
  const failure = useStore(projectStatus, (state) => state.failure);
  const notice = (kind: 'error' | 'news', text: string) => (
    <div class={`notice ${kind}`}>
      <p role={kind === 'error' ? 'alert' : undefined}>{text}</p>
      <button type="button" class="icon" aria-label="Dismiss" onClick={() => notices.set({ [kind]: null })}>
        ×
      </button>
    </div>
  );
  return (
    <>
      {failure && (
        <p class="problem" role="alert">
          {failure}
        </p>
      )}
      <aside class="notices" aria-label="Notices">
        {error && notice('error', error)}
        <div role="status" id="news">
          {news && notice('news', news)}
        </div>
      </aside>
    </>
  );
}

function Studio(): JSX.Element {
  // The panels' state belongs to one project, so they are mounted anew when another is opened.
  const openCount = useStore(projectStatus, (state) => state.openCount);
  useEffect(() => slowWhileUnseen(document.querySelectorAll('#understand, #engine')), [openCount]);
  return (
    <main class="studio" key={openCount}>
      <RunBar />
      <CollectPanel />
      <BuildPanel />
      <TrainingPanel />
      <UnderstandPanel />
      <SamplesPanel />
      <KeepPanel />
      <StatusPanel />
    </main>
  );
}

function LazyPhotoTools(): JSX.Element {
  const [tools, setTools] = useState<JSX.Element | null>(null);
  useEffect(() => {
    import('./photo/photo-tools.js').then(({ PhotoTools }) => setTools(<PhotoTools />), showError);
  }, []);
  return <main class="photo-tools">{tools}</main>;
}

export function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const isStudio = hash !== PHOTO_TOOLS;
  return (
    <>
      <header class="masthead">
        <h1>
          <img src="icon.svg" alt="" width="30" height="30" />
          Convlet
        </h1>
        <nav aria-label="Views">
          <a href="#studio" aria-current={isStudio ? 'page' : undefined}>
            Studio
          </a>
          <a href={PHOTO_TOOLS} aria-current={isStudio ? undefined : 'page'}>
            Photo tools
          </a>
        </nav>
        <p class="note grow">It learns in this tab. Nothing leaves your device.</p>
        {isStudio && <ProjectBar />}
      </header>
      <Notices />
      {isStudio ? <Studio /> : <LazyPhotoTools />}
      <footer>
        The clothes are a part of Fashion-MNIST, by Zalando Research, under the MIT licence.{' '}
        <a href="THIRD-PARTY-NOTICES.txt">Other licences</a>
      </footer>
    </>
  );
}
