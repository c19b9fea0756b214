// Which project is open, whether it is saved, and the way to another.
import type { JSX } from 'preact';
import { pause } from '../learning/training.js';
import { addProject, openProject, project, projectStatus } from '../project/current.js';
import { emptyProject, fashionProject } from '../project/project.js';
import { useStore } from '../state/store.js';
import { Button, Select } from './fields.js';

const BUNDLED = 'bundled';

async function open(id: string): Promise<void> {
  await pause();
  await (id === BUNDLED ? addProject(fashionProject()) : openProject(id));
}

export function ProjectBar(): JSX.Element {
  const { id, projects, saving, failure } = useStore(projectStatus);
  const name = useStore(project, (state) => state.name);
  const others = projects.filter((other) => other.id !== id).map((other) => [other.id, other.name] as const);
  return (
    <div class="row project-bar">
      <Select<string>
        label="Project"
        value={id}
        options={[[id, name], ...others, [BUNDLED, 'New, from Fashion-MNIST']]}
        onChange={open}
      />
      <Button class="strong" action={() => pause().then(() => addProject(emptyProject()))}>
        Start your own
      </Button>
      <span class="note" id="saved">
        {saving ? 'Saving…' : failure ? 'Not saved' : 'Saved'}
      </span>
    </div>
  );
}
