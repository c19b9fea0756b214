// The open project, which saves itself after every change, and the list of the others.
import { messageOf, showError, tell } from '../state/notices.js';
import { Store } from '../state/store.js';
import { deleteProject, listProjects, readProject, writeProject, type Place } from './database.js';
import { fashionProject, newId, withoutDeleted, type Project, type Settings } from './project.js';

const TAB_KEY = 'convlet-project';

export const project = new Store<Project>(fashionProject());

export const projectStatus = new Store({
  /** How many times a project has been opened. Readers watch it to notice a switch of project. */
  openCount: 0,
  id: '',
  projects: [] as { id: string; name: string }[],
  saving: false,
  /** Why the latest changes are not stored. */
  failure: null as string | null,
});

let place: Place;
let written: Project | null = null;
let saving: Promise<void> | undefined;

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
  return `Your work is not being saved: ${reason}. Use "Export project" to keep it.`;
}

async function saveUntilCurrent(): Promise<void> {
  projectStatus.set({ saving: true });
  try {
    while (written !== project.value) {
      const state = project.value;
      const copyName = `${state.name} (copy)`;
      const next = await writeProject(state, place, written, copyName);
      if (next.id !== place.id) {
        project.set({ name: copyName });
        tell(`Another tab has changed this project, so this tab's work is saved as "${copyName}".`);
      }
      [place, written] = [next, state];
      tabProject(place.id);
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
}

async function finishSaving(): Promise<void> {
  while (saving) await saving;
}

/** False if the open project has work that is not stored, and the user wants to keep it. */
async function mayLeave(): Promise<boolean> {
  await finishSaving();
  const { batches, name } = project.value;
  return (
    !projectStatus.value.failure ||
    batches.length === 0 ||
    confirm(`"${name}" could not be saved. Leave it all the same?`)
  );
}

export async function addProject(next: Project): Promise<void> {
  if (!(await mayLeave())) return;
  const taken = new Set(projectStatus.value.projects.map(({ name }) => name));
  let { name } = next;
  for (let number = 2; taken.has(name); number++) name = `${next.name} ${number}`;
  show({ ...next, name }, { id: newId(), revision: 0 });
  edit({});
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
  const latest = projects.find(({ id }) => id === tabProject()) ?? projects.at(0);
  const { openCount } = projectStatus.value;
  if (latest) await openProject(latest.id).catch(showError);
  if (projectStatus.value.openCount === openCount) await addProject(fashionProject());
}

export async function deleteOpenProject(): Promise<void> {
  await finishSaving();
  await deleteProject(place.id);
  projectStatus.set({ failure: null });
  await openLatest();
}
