// Takes the project, or the model alone, out of the browser and back.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { exportModel, SNIPPETS } from '../learning/export.js';
import { pause, training } from '../learning/training.js';
import { addProject, deleteOpenProject, edit, project } from '../project/current.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { copyText, download } from './download.js';
import { Button, FileButton, Segments, TextField } from './fields.js';
import { Panel } from './panel.js';

const LANGUAGES = (['JavaScript', 'Python'] as const).map((name) => [name, name] as const);

async function exportProject(): Promise<void> {
  const { writeProjectFile } = await import('../project/file.js');
  download(await writeProjectFile(project.value), `${project.value.name}.convlet`);
}

async function importProject([file]: File[]): Promise<void> {
  const { readProjectFile } = await import('../project/file.js');
  const read = await readProjectFile(file);
  await pause();
  await addProject(read);
  tell(`Now open: "${project.value.name}".`);
}

async function deleteProject(): Promise<void> {
  if (!confirm(`Delete "${project.value.name}" with its samples and weights? This cannot be undone.`)) return;
  await pause();
  await deleteOpenProject();
}

export function KeepPanel(): JSX.Element {
  const name = useStore(project, (state) => state.name);
  const hasLearnt = useStore(training, ({ run }) => run !== null);
  const [language, setLanguage] = useState<keyof typeof SNIPPETS>('JavaScript');
  return (
    <Panel
      id="keep"
      step={5}
      title="Keep"
      note="Your work saves itself in this browser. To move it elsewhere, take it as a file."
    >
      <div class="columns">
        <div class="stack">
          <h3>The project</h3>
          <TextField label="Its name" value={name} onChange={(text) => edit({ name: text.trim() || name })} />
          <div class="row">
            <Button action={exportProject}>Export project</Button>
            <FileButton label="Import project" onFiles={importProject} />
            <Button action={deleteProject}>Delete project</Button>
          </div>
          <h3>The model</h3>
          <p class="note">
            An ONNX file, with the names of the classes. It expects images like the samples, so centre and invert
            drawings as the page did.
          </p>
          <Button class="strong" disabled={!hasLearnt} action={async () => download(await exportModel(), 'model.onnx')}>
            Download the model
          </Button>
        </div>
        <div class="stack">
          <div class="row fields">
            <Segments label="Use it from" value={language} options={LANGUAGES} onChange={setLanguage} />
            <Button action={() => copyText(SNIPPETS[language]).then(() => tell('The code is on the clipboard.'))}>
              Copy the code
            </Button>
          </div>
          <pre id="snippet" tabIndex={0}>
            {SNIPPETS[language]}
          </pre>
        </div>
      </div>
    </Panel>
  );
}
