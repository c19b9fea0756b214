// The open project, which saves itself after every change, and the list of the others.
import { messageOf, showError, tell } from '../state/notices.js';
import { Store } from '../state/store.js';
import type { Place } from './database.js';
import { withoutDeleted } from './deleted.js';
import { fashionProject } from './new-projects.js';
import { newId, type Project, type Settings } from './project.js';
import { deleteProject, type ListedProject, listProjects, readProject, writeProject } from './storage.js';

const TAB_KEY = 'convlet-project';

export const project = new Store<Project>(fashionProject());

export const projectStatus = new Store({
  /** How many times a project has been opened. Readers watch it to notice a switch of project. */
  openCount: 0,
  id: '',
  projects: [] as ListedProject[],
  saving: false,
  /** Why the latest changes are not stored. */
  failure: null as string | null,
  /** Whether the browser has promised not to clear the storage by itself. */
  isPersistent: false,
});

let place: Place;
let written: Project | null = null;
let saving: Promise<void> | undefined;
let hasAskedForPersistence = false;

/** Gets or sets this tab's project, to which it returns after a reload. Null if session storage is forbidden. */
function tabProject(id?: string): string | null {
  try {
    if (id) sessionStorage.setItem(TAB_KEY, id);
    return sessionStorage.getItem(TAB_KEY);
  } catch {
    return null;
  }
}

function describeFailure(error: unknown): string {
  const isFull = (error as Error).name === 'QuotaExceededError';
  const reason = isFull ? "the browser's storage is full" : messageOf(error);
  return `Your work is not being saved: ${reason}.`;
}

/** Whether it holds anything that the user could not get back with a click. */
const hasOwnWork = ({ isExample, batches, photos, runs }: Project): boolean =>
  photos.length > 0 || runs.length > 0 || (!isExample && batches.length > 0);

/** Once for each visit, and only for work worth keeping, since Firefox puts the question to the user. */
function askForPersistence(): void {
  if (hasAskedForPersistence || !hasOwnWork(project.value)) return;
  hasAskedForPersistence = true;
  void navigator.storage?.persist?.().then((isPersistent) => projectStatus.set({ isPersistent }), showError);
}

async function saveUntilCurrent(): Promise<void> {
  projectStatus.set({ saving: true });
  try {
    while (written !== project.value) {
      const state = project.value;
      const copyName = `${state.name} (copy)`;
      const next = await writeProject(state, place, copyName);
      if (next.id !== place.id) {
        project.set({ name: copyName });
        tell(`Another tab has changed this project, so this tab's work is saved as "${copyName}".`);
      }
      [place, written] = [next, state];
      tabProject(place.id);
      askForPersistence();
      projectStatus.set({ id: place.id, failure: null, projects: await listProjects() });
    }
  } catch (error) {
    projectStatus.set({ failure: describeFailure(error) });
  }
  saving = undefined;
  projectStatus.set({ saving: false });
}

export function edit(changes: Partial<Project>): void {
  project.set(changes);
  saving ??= saveUntilCurrent();
}

export const editSettings = (changes: Partial<Settings>): void =>
  edit({ settings: { ...project.value.settings, ...changes } });

function show(next: Project, at: Place): void {
  place = at;
  tabProject(at.id);
  project.set(withoutDeleted(next));
  written = at.revision > 0 ? project.value : null;
  projectStatus.set({ openCount: projectStatus.value.openCount + 1, id: at.id });
  if (written) askForPersistence();
}

async function finishSaving(): Promise<void> {
  while (saving) await saving;
}

/** Whether closing the tab now would lose work. */
export const hasUnsavedWork = (): boolean => written !== project.value && hasOwnWork(project.value);

/** False if the open project has work that is not stored, and the user wants to keep it. */
async function mayLeave(): Promise<boolean> {
  await finishSaving();
  const isLost = projectStatus.value.failure !== null && hasUnsavedWork();
  return !isLost || confirm(`"${project.value.name}" could not be saved. Leave it all the same?`);
}

/** False if the user stays with the open project. */
export async function addProject(next: Project): Promise<boolean> {
  if (!(await mayLeave())) return false;
  const taken = new Set(projectStatus.value.projects.map(({ name }) => name));
  let { name } = next;
  for (let number = 2; taken.has(name); number++) name = `${next.name} ${number}`;
  show({ ...next, name }, { id: newId(), revision: 0 });
  edit({});
  return true;
}

export async function openProject(id: string): Promise<void> {
  if (!(await mayLeave())) return;
  const stored = await readProject(id).catch((cause: unknown) => {
    throw new Error(`A saved project cannot be opened: ${messageOf(cause)}.`, { cause });
  });
  await finishSaving();
  show(stored.project, stored.place);
}

/** Opens this tab's project, or else the latest, or else the bundled one. */
export async function openLatest(): Promise<void> {
  const projects = await listProjects().catch(() => []);
  projectStatus.set({ projects });
  const latest =
    projects.find(({ id }) => id === tabProject()) ?? projects.toSorted((a, b) => b.savedAt - a.savedAt).at(0);
  const { openCount } = projectStatus.value;
  if (latest) await openProject(latest.id).catch(showError);
  if (projectStatus.value.openCount === openCount) await addProject(fashionProject());
}

/** Calls `listener` whenever another project has been opened. */
export const onOpen = (listener: () => void): void =>
  void projectStatus.subscribe((before) => before.openCount !== projectStatus.value.openCount && listener());

export async function deleteOpenProject(): Promise<void> {
  await finishSaving();
  await deleteProject(place.id);
  projectStatus.set({ failure: null });
  await openLatest();
}
