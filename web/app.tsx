// The page's frame, and its notices.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Button } from './components/fields.js';
import { ImportDialog } from './components/import-dialog.js';
import { exportProject } from './components/keep-panel.js';
import { ProjectBar } from './components/project-bar.js';
import { projectStatus } from './project/current.js';
import { notices, showError } from './state/notices.js';
import { useStore } from './state/store.js';
import { Studio } from './studio.js';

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
    <aside class="notices" aria-label="Notices">
      {failure && (
        <div class="notice error unsaved">
          <p role="alert">{failure}</p>
          <Button action={exportProject}>Export it now</Button>
        </div>
      )}
      {error && notice('error', error)}
      <div role="status" id="news">
        {news && notice('news', news)}
      </div>
    </aside>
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
      <ImportDialog />
      {isStudio ? <Studio /> : <LazyPhotoTools />}
      <footer>
        The clothes are a part of Fashion-MNIST, by Zalando Research, under the MIT licence.{' '}
        <a href="THIRD-PARTY-NOTICES.txt">Other licences</a>
      </footer>
    </>
  );
}
