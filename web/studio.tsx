// Which panels a project has, and what the whole view listens for: dropped files, and the keys that undo.
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { AnnotatePanel } from './annotating/annotate-panel.js';
import { EngineChoices } from './components/backend-panel.js';
import { BuildPanel } from './components/build-panel.js';
import { CollectPanel } from './components/collect-panel.js';
import { KeepPanel } from './components/keep-panel.js';
import { ResultsPanel } from './components/results-panel.js';
import { RunBar } from './components/run-bar.js';
import { StatusPanel } from './components/status-panel.js';
import { TrainingPanel } from './components/training-panel.js';
import { TryPanel } from './components/try-panel.js';
import { UnderstandPanel } from './components/understand-panel.js';
import { offerFiles } from './importing/import.js';
import { step } from './learning/controls.js';
import { slowWhileUnseen } from './learning/live.js';
import { project, projectStatus } from './project/current.js';
import { sortsIntoClasses } from './project/project.js';
import { droppedFiles } from './samples/dropped.js';
import { attempt } from './state/notices.js';
import { useStore } from './state/store.js';

/** A drop zone takes its own. */
function onDrop({ target, dataTransfer }: DragEvent): void {
  if ((target as Element).closest?.('.drop')) return;
  attempt(async () => {
    const files = await droppedFiles(dataTransfer!);
    if (files.length > 0) await offerFiles(files);
  });
}

/** A text field has an undo of its own. */
function onKeyDown(event: KeyboardEvent): void {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || event.altKey || (key !== 'z' && key !== 'y')) return;
  if (document.querySelector('dialog') ?? (event.target as Element).matches('[type=text], [type=number]')) return;
  event.preventDefault();
  attempt(() => step(key === 'y' || event.shiftKey ? 'redo' : 'undo'));
}

export function Studio(): JSX.Element {
  // The panels' state belongs to one project, so they are mounted anew when another is opened.
  const openCount = useStore(projectStatus, (state) => state.openCount);
  const usesLayers = useStore(project, (state) => state.usesLayers);
  const sorts = useStore(project, ({ kind }) => sortsIntoClasses(kind));
  useEffect(() => slowWhileUnseen(document.querySelectorAll('#understand, #engine')), [openCount, usesLayers]);
  useEffect(() => {
    const listening = new AbortController();
    addEventListener('drop', onDrop, { signal: listening.signal });
    addEventListener('keydown', onKeyDown, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return (
    <main class={sorts ? 'studio' : 'studio annotates'} key={openCount}>
      <RunBar />
      <CollectPanel />
      {!sorts && <AnnotatePanel />}
      <BuildPanel />
      <TrainingPanel />
      {usesLayers ? <UnderstandPanel /> : <TryPanel />}
      <ResultsPanel />
      <KeepPanel />
      {usesLayers ? <StatusPanel /> : <EngineChoices />}
    </main>
  );
}
