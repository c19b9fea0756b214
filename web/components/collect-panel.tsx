// The classes, their samples, and the size at which the network sees them.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { training } from '../learning/training.js';
import { edit, project } from '../project/current.js';
import { addClass, deleteClass, deleteSample, deletions, renameClass, undoDeletion } from '../samples/collection.js';
import { isHeld, listSamples, type SampleRef } from '../samples/reading.js';
import { useStore } from '../state/store.js';
import { Button, optionsOf, Segments, Select, TextInput } from './fields.js';
import { Panel } from './panel.js';
import { Gallery, Thumbnail } from './pictures.js';
import { CameraSource, DrawSource, FileSource } from './sample-sources.js';
import { counted, whole } from './wording.js';

const SOURCES = { draw: 'Draw', camera: 'Camera', files: 'Files' };
const SIDES = [16, 28, 32, 48, 64, 96, 128, 224];
const COLOURS = [
  [1, 'Grey'],
  [3, 'Colour'],
] as const;

function ClassSamples({ name, samples }: { name: string; samples: SampleRef[] }): JSX.Element {
  return (
    <>
      <p class="note" id="class-summary">
        “{name}” has {counted(samples.length, 'sample')}
        {samples.length > 0
          ? `, ${whole(samples.filter(isHeld).length)} of them kept for scoring.`
          : '. Ten is a good start.'}
      </p>
      <Gallery key={name} samples={samples}>
        {(sample, at) => (
          <Button
            class="thumb deletes"
            aria-label={`Delete sample ${samples.length - at}`}
            action={() => deleteSample(sample)}
          >
            <Thumbnail sample={sample} />
          </Button>
        )}
      </Gallery>
    </>
  );
}

export function CollectPanel(): JSX.Element {
  const { classes, batches, side, channels, backbone } = useStore(project);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const deleted = useStore(deletions).stack.at(-1);
  const [chosen, choose] = useState<number | null>(null);
  const [source, setSource] = useState<keyof typeof SOURCES>('draw');
  const byClass = useMemo(() => {
    const lists = classes.map((): SampleRef[] => []);
    for (const sample of listSamples({ classes, batches }).reverse()) lists[sample.target].push(sample);
    return lists;
  }, [classes, batches]);
  const target = classes.find(({ id }) => id === chosen) ?? classes.at(0);
  const sides = [...new Set([...SIDES, side])].map((size) => [size, `${size} × ${size}`] as const);

  return (
    <Panel
      id="collect"
      step={1}
      title="Collect"
      note="Name the classes that it should tell apart. Pick one, and add examples of it."
    >
      <ul class="classes">
        {classes.map(({ id, name }, at) => (
          <li key={id} class={id === target?.id ? 'chosen' : undefined}>
            <input
              type="radio"
              name="class"
              aria-label={`Class ${at + 1}: ${name}`}
              checked={id === target?.id}
              onChange={() => choose(id)}
            />
            <TextInput
              type="text"
              aria-label={`Name of class ${at + 1}`}
              maxLength={100}
              value={name}
              onFocus={() => choose(id)}
              onCommit={(text) => renameClass(id, text)}
            />
            <span class="note count">{whole(byClass[at].length)}</span>
            <Button class="icon" aria-label={`Delete class ${at + 1}`} disabled={isBusy} action={() => deleteClass(id)}>
              ×
            </Button>
          </li>
        ))}
      </ul>
      <div class="row fields">
        <Button disabled={isBusy} action={() => choose(addClass())}>
          Add a class
        </Button>
        <Select
          label="Size"
          value={side}
          options={sides}
          disabled={isBusy || backbone}
          onChange={(value) => edit({ side: value })}
        />
        <Select<number>
          label="Pixels"
          value={channels}
          options={COLOURS}
          disabled={isBusy || backbone}
          onChange={(value) => edit({ channels: value })}
        />
      </div>
      {target && <ClassSamples name={target.name} samples={byClass[classes.indexOf(target)]} />}
      {deleted && (
        <p class="row undo" role="status">
          <span class="grow">Deleted {deleted.what}.</span>
          <Button action={undoDeletion}>Undo</Button>
        </p>
      )}
      <Segments label="Add samples" value={source} options={optionsOf(SOURCES)} onChange={setSource} />
      {source === 'draw' && target && <DrawSource target={target} />}
      {source === 'camera' && target && <CameraSource target={target} />}
      {source === 'files' && <FileSource target={target} />}
    </Panel>
  );
}
