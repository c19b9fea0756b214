// Takes the project, its annotations or its model out of the browser, and a project back in.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { AnnotationFormat } from '../exporting/annotations.js';
import { snippetsOf } from '../exporting/snippets.js';
import { importProject } from '../importing/import.js';
import { pause } from '../learning/controls.js';
import { deleteOpenProject, edit, project, projectStatus } from '../project/current.js';
import { sortsIntoClasses } from '../project/project.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { copyText, download } from './download.js';
import { Button, FileButton, Segments, TextField } from './fields.js';
import { ModelDownload } from './model-download.js';
import { Panel } from './panel.js';

export async function exportProject(): Promise<void> {
  const { writeProjectFile } = await import('../project/file.js');
  download(await writeProjectFile(project.value), `${project.value.name}.convlet`);
}

async function exportAs(format: AnnotationFormat): Promise<void> {
  const { exportAnnotations } = await import('../exporting/annotations.js');
  download(await exportAnnotations(project.value, format), `${project.value.name} ${format}.zip`);
}

async function deleteProject(): Promise<void> {
  if (!confirm(`Delete "${project.value.name}" with its samples and weights? This cannot be undone.`)) return;
  await pause();
  await deleteOpenProject();
}

function Snippet(): JSX.Element {
  const snippets = snippetsOf(useStore(project));
  const [language, setLanguage] = useState('JavaScript');
  const languages = Object.keys(snippets).map((name) => [name, name] as const);
  return (
    <div class="stack">
      <div class="row fields">
        {languages.length > 1 ? (
          <Segments label="Use it from" value={language} options={languages} onChange={setLanguage} />
        ) : (
          <h3 class="grow">Use it from JavaScript</h3>
        )}
        <Button action={() => copyText(snippets[language]).then(() => tell('The code is on the clipboard.'))}>
          Copy the code
        </Button>
      </div>
      <pre id="snippet" tabIndex={0}>
        {snippets[language]}
      </pre>
    </div>
  );
}

export function KeepPanel(): JSX.Element {
  const { name, kind } = useStore(project);
  const isPersistent = useStore(projectStatus, (state) => state.isPersistent);
  const risk = isPersistent
    ? 'To move it elsewhere'
    : 'A browser may clear its storage by itself, so to keep it for long';
  return (
    <Panel
      id="keep"
      step={sortsIntoClasses(kind) ? 5 : 6}
      title="Keep"
      note={`Your work saves itself in this browser. ${risk}, take it as a file.`}
    >
      <div class="columns">
        <div class="stack">
          <h3>The project</h3>
          <TextField label="Its name" value={name} onChange={(text) => edit({ name: text.trim() || name })} />
          <div class="row">
            <Button action={exportProject}>Export project</Button>
            <FileButton label="Import project" onFiles={([file]) => importProject(file)} />
            <Button action={deleteProject}>Delete project</Button>
          </div>
          {(kind === 'objects' || kind === 'regions') && (
            <>
              <h3>The annotated photos</h3>
              <div class="row">
                <Button action={() => exportAs('COCO')}>Export COCO</Button>
                <Button action={() => exportAs('YOLO')}>Export YOLO</Button>
              </div>
            </>
          )}
          <ModelDownload />
        </div>
        <Snippet />
      </div>
    </Panel>
  );
}
