// Which project is open, whether it is saved, and the way to another.
import type { JSX } from 'preact';
import { useEffect, useId, useState } from 'preact/hooks';
import { pause } from '../learning/controls.js';
import { addProject, openProject, project, projectStatus } from '../project/current.js';
import { emptyProject, fashionProject } from '../project/new-projects.js';
import type { Project } from '../project/project.js';
import { attempt } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Dialog } from './dialog.js';
import { Button } from './fields.js';
import { Icon } from './icons.js';

/** The arrow keys pass over projects on their way to another, and those are not opened. */
const SETTLING_MS = 400;

const OFFERS = [
  ['drawings', 'Drawings', 'Tell shapes, letters or doodles apart. Draw them right here.'],
  ['photos', 'Photos', 'Say what a photo shows, from your files or your camera.'],
  ['objects', 'Objects', 'Find things in a photo, and put a box around each.'],
  ['regions', 'Regions', 'Mark which pixels of a photo belong to what.'],
] as const;

function NewProject({ onClose }: { onClose: () => void }): JSX.Element {
  async function start(next: Project): Promise<void> {
    onClose();
    await pause();
    await addProject(next);
  }
  return (
    <Dialog title="What do you want to teach it?" onClose={onClose}>
      <ul class="offers">
        {OFFERS.map(([kind, title, text]) => (
          <li key={kind}>
            <Button action={() => start(emptyProject(kind))}>
              <Icon name={kind} />
              <b>{title}</b>
              <span class="note">{text}</span>
            </Button>
          </li>
        ))}
      </ul>
      <div class="row">
        <Button class="quiet" action={() => start(fashionProject())}>
          Open the example with clothes
        </Button>
        <span class="grow" />
        <Button action={onClose}>Cancel</Button>
      </div>
    </Dialog>
  );
}

/** The list is in the order of the names, so that opening or saving a project moves none. */
function ProjectList(): JSX.Element {
  const { id, projects } = useStore(projectStatus);
  const name = useStore(project, (state) => state.name);
  const [wanted, setWanted] = useState<string | null>(null);
  const listId = useId();
  useEffect(() => {
    if (wanted === null) return;
    async function open(): Promise<void> {
      try {
        if (wanted !== projectStatus.value.id) await pause().then(() => openProject(wanted!));
      } finally {
        setWanted((latest) => (latest === wanted ? null : latest));
      }
    }
    const timer = setTimeout(() => attempt(open), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [wanted]);
  const all = [{ id, name }, ...projects.filter((other) => other.id !== id)].sort(
    (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }) || a.id.localeCompare(b.id),
  );
  return (
    <div class="field">
      <label for={listId}>Project</label>
      <select id={listId} value={wanted ?? id} onChange={(event) => setWanted(event.currentTarget.value)}>
        {all.map((each) => (
          <option key={each.id} value={each.id}>
            {each.name}
          </option>
        ))}
      </select>
    </div>
  );
}

export function ProjectBar(): JSX.Element {
  const { saving, failure } = useStore(projectStatus);
  const [isAsking, setAsking] = useState(false);
  return (
    <div class="row project-bar">
      <ProjectList />
      <Button class="strong" action={() => setAsking(true)}>
        Start your own
      </Button>
      <span class="note" id="saved">
        {saving ? 'Saving…' : failure ? 'Not saved' : 'Saved'}
      </span>
      {isAsking && <NewProject onClose={() => setAsking(false)} />}
    </div>
  );
}
