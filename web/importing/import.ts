// The course of an import: the files are surveyed, the user sees what was found, and only then is anything added.
import { pause } from '../learning/controls.js';
import { addProject, project } from '../project/current.js';
import { change } from '../project/history.js';
import { emptyProject } from '../project/new-projects.js';
import type { Project } from '../project/project.js';
import { ensureBundledData } from '../samples/fashion-mnist.js';
import { classIdsOf } from '../samples/samples.js';
import { chosenClass, selection } from '../samples/selection.js';
import { tell } from '../state/notices.js';
import { Store } from '../state/store.js';
import type { Tally } from './adding.js';
import { type Finding, type Group, isRow, totalOf } from './finding.js';

const PROGRESS_SPACING_MS = 200;
const LARGEST_SIDE_FOR_LAYERS = 64;

export type ImportStage =
  | { name: 'surveying' }
  | { name: 'choosing'; finding: Finding }
  | { name: 'adding'; done: number; total: number }
  | { name: 'finished'; tally: Tally };

export const importing = new Store({ stage: null as ImportStage | null });

let stopper = new AbortController();

/** Nothing has been added before the last stage. */
export function closeImport(): void {
  stopper.abort();
  importing.set({ stage: null });
}

async function advance(work: (signal: AbortSignal) => Promise<ImportStage | null>): Promise<void> {
  const { signal } = (stopper = new AbortController());
  let stage: ImportStage | null = null;
  try {
    stage = await work(signal);
  } finally {
    if (!signal.aborted) importing.set({ stage });
  }
}

export async function importProject(file: File, signal?: AbortSignal): Promise<void> {
  const { readProjectFile } = await import('../project/file.js');
  const read = await readProjectFile(file);
  signal?.throwIfAborted();
  await pause();
  if (await addProject(read)) tell(`Now open: "${project.value.name}".`);
}

/** Takes whatever was dropped or chosen. */
export async function offerFiles(files: File[]): Promise<void> {
  if (importing.value.stage) throw new Error('Finish or cancel the import that is under way first.');
  importing.set({ stage: { name: 'surveying' } });
  await advance(async (signal) => {
    const { isProjectFile } = await import('../project/file.js');
    const areProjects =
      files.length === 1 ? await isProjectFile(files[0]) : files.every(({ name }) => /\.convlet$/i.test(name));
    if (areProjects) {
      for (const file of files) await importProject(file, signal);
      return null;
    }
    const { surveyFiles } = await import('./survey.js');
    return { name: 'choosing', finding: await surveyFiles(files, project.value, chosenClass(), signal) };
  });
}

/** Small arrays suit the user's own layers, at their own size. */
function projectFor({ kind, groups }: Finding): Project {
  const [sample] = groups[0].samples;
  if (!isRow(sample)) return emptyProject(kind);
  const [empty, [height, , channels]] = [emptyProject('photos'), sample.picture.shape];
  const settings = { ...empty.settings, batchSize: 32, epochs: 6, jitter: false };
  return { ...empty, usesLayers: true, side: Math.min(height, LARGEST_SIDE_FOR_LAYERS), channels, settings };
}

export function addFinding(finding: Finding, groups: Group[], intoNewProject: boolean): Promise<void> {
  const total = totalOf(groups);
  importing.set({ stage: { name: 'adding', done: 0, total } });
  return advance(async (signal) => {
    const { readFinding } = await import('./adding.js');
    if (!intoNewProject) await ensureBundledData();
    const before = intoNewProject ? projectFor(finding) : project.value;
    let shownAt = 0;
    function onProgress(done: number): void {
      if (signal.aborted || performance.now() - shownAt < PROGRESS_SPACING_MS) return;
      shownAt = performance.now();
      importing.set({ stage: { name: 'adding', done, total } });
    }
    const { changes, tally } = await readFinding(before, finding, groups, { signal, onProgress });
    if (tally.added + tally.annotated + tally.enlarged > 0) {
      // The pause keeps the run's weights, so that undoing the import brings them back.
      const endsRun = before.usesLayers && String(classIdsOf(changes)) !== String(classIdsOf(before));
      if (intoNewProject || endsRun) await pause();
      signal.throwIfAborted();
      if (intoNewProject && !(await addProject(before))) return null;
      change('the import', changes);
      selection.set({ photoId: changes.photos.at(before.photos.length)?.id ?? selection.value.photoId });
    }
    return { name: 'finished', tally: { ...tally, skipped: [...finding.skipped, ...tally.skipped] } };
  });
}
