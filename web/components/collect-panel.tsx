// The classes, their samples, and the ways to add more.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { project } from '../project/current.js';
import { DELETED, type Kind, type SampleClass, sortsIntoClasses } from '../project/project.js';
import { addClass } from '../samples/classes.js';
import { deleteSample } from '../samples/collection.js';
import { listSamples, type Sample } from '../samples/samples.js';
import { selection } from '../samples/selection.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { ClassList, useAreClassesFixed, useChosenClass } from './class-list.js';
import { Button, optionsOf, Segments } from './fields.js';
import { Panel } from './panel.js';
import { Gallery, Thumbnail } from './pictures.js';
import { DrawSource, FileSource, Recorder, Snapshots } from './sample-sources.js';
import { counted, whole } from './wording.js';

const SOURCES = { draw: 'Draw', files: 'Files', camera: 'Camera' };

const NOTES: Record<Kind, string> = {
  drawings: 'Name the classes that it should tell apart. Pick one, and draw examples of it.',
  photos: 'Name the classes that it should tell apart. Pick one, and add photos of it.',
  objects: 'Name the things that it should find, and add photos that show them.',
  regions: 'Name what it should mark, and add photos. Whatever you leave unpainted is background.',
  tags: 'These are the tags. A photo can have any number of them.',
  values: 'These are the numbers that it should tell from a photo.',
};

export function useSamples(): Sample[] {
  const { classes, batches, photos, learntPhotos } = useStore(project);
  return useMemo(
    () => listSamples({ classes, batches, photos, learntPhotos }),
    [classes, batches, photos, learntPhotos],
  );
}

const heldText = (samples: Sample[]): string =>
  `${whole(samples.filter(({ isHeld }) => isHeld).length)} of them kept for scoring`;

function ClassSamples({ target, all }: { target: SampleClass; all: Sample[] }): JSX.Element {
  const samples = useMemo(
    () => all.filter(({ annotation }) => annotation.classId === target.id).reverse(),
    [all, target.id],
  );
  function remove(sample: Sample): void {
    deleteSample(sample);
    tell('Deleted a sample. Undo brings it back.');
  }
  return (
    <>
      <p class="note" id="class-summary">
        “{target.name}” has {counted(samples.length, 'sample')}
        {samples.length > 0 ? `, ${heldText(samples)}.` : '. Ten is a good start.'}
      </p>
      <Gallery key={target.id} items={samples}>
        {(sample, at) => (
          <Button
            class="thumb deletes"
            aria-label={`Delete sample ${samples.length - at}`}
            action={() => remove(sample)}
          >
            <Thumbnail sample={sample} />
          </Button>
        )}
      </Gallery>
    </>
  );
}

/** Only the user can bring back what was not stored. */
function SmallCopies(): JSX.Element | null {
  const { batches, kind } = useStore(project);
  const small = batches.filter(({ mayBeShrunk, shape }) => mayBeShrunk && shape[0] < 224);
  const count = small.reduce((sum, { classIds }) => sum + classIds.filter((id) => id !== DELETED).length, 0);
  if (kind !== 'photos' || count === 0) return null;
  return (
    <p class="note" id="small-copies">
      {counted(count, 'sample')} {count === 1 ? 'has' : 'have'} only {small[0].shape[1]} × {small[0].shape[0]} pixels,
      too few for a pretrained network. If they were photos, add the same files again, and they take the place of these.
    </p>
  );
}

export function CollectPanel(): JSX.Element {
  const { kind, photos } = useStore(project);
  const [samples, target, areFixed] = [useSamples(), useChosenClass(), useAreClassesFixed()];
  const sources = optionsOf(SOURCES).filter(([name]) => name !== 'draw' || kind === 'drawings');
  const [wanted, setSource] = useState<keyof typeof SOURCES | null>(null);
  const [source] = sources.find(([name]) => name === wanted) ?? sources[0];
  const sorts = sortsIntoClasses(kind);
  return (
    <Panel id="collect" step={1} title="Collect" note={NOTES[kind]}>
      <ClassList samples={samples} />
      <div class="row">
        <Button disabled={areFixed} action={() => selection.set({ classId: addClass() })}>
          Add a class
        </Button>
      </div>
      {sorts && target && <ClassSamples target={target} all={samples} />}
      {!sorts && (
        <p class="note" id="class-summary">
          {photos.length === 0
            ? 'There are no photos yet. Twenty is a good start.'
            : `${whole(samples.length)} of ${counted(photos.length, 'photo')} annotated, ${heldText(samples)}.`}
        </p>
      )}
      <SmallCopies />
      <Segments label="Add samples" value={source} options={sources} onChange={setSource} />
      {source === 'draw' && target && <DrawSource target={target} />}
      {source === 'camera' && (sorts ? target && <Recorder target={target} /> : <Snapshots />)}
      {source === 'files' && <FileSource target={sorts ? target : undefined} />}
    </Panel>
  );
}
