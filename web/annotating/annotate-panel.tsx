// Goes from photo to photo, and gives each to the editor of the project's kind, with what the model proposes for it.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { Button } from '../components/fields.js';
import { useResult } from '../components/hooks.js';
import { Icon } from '../components/icons.js';
import { Panel } from '../components/panel.js';
import { FileView, Gallery } from '../components/pictures.js';
import { Threshold } from '../components/ranking.js';
import { whole } from '../components/wording.js';
import { foundTags } from '../learning/judging.js';
import { type Answer, LEAST_BOX_SCORE, recipeModel } from '../learning/recipe-model.js';
import { project } from '../project/current.js';
import { withinClasses } from '../project/deleted.js';
import type { Annotation, Kind, Photo } from '../project/project.js';
import { annotate, deletePhoto } from '../samples/collection.js';
import { toMask } from '../samples/masks.js';
import { classesIn, classIdsOf } from '../samples/samples.js';
import { selection } from '../samples/selection.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { BoxEditor } from './box-editor.js';
import { FactEditor } from './fact-editor.js';
import { MaskEditor } from './mask-editor.js';

const PHOTOS_IN_THE_STRIP = 12;
const PAGE_KEYS: Record<string, number> = { PageUp: -1, PageDown: 1 };

const NOTES: Partial<Record<Kind, string>> = {
  objects: 'Put a box around every one of them. It learns that whatever has no box is none.',
  regions: 'Paint all of each class. It learns that the rest is background.',
};

function toAnnotation({ boxes, regions, ranking, values }: Answer, threshold: number): Annotation {
  if (boxes) return { boxes: boxes.flatMap(({ score, ...box }) => (score >= threshold ? box : [])) };
  if (regions) return { mask: toMask(regions) };
  return ranking ? { tags: foundTags({ ranking }) } : { values };
}

function emptyAnnotation(kind: Kind, { width, height }: Photo): Annotation {
  if (kind === 'regions')
    return { mask: toMask({ data: new Uint8Array(width * height), width, height, classIds: [] }) };
  return kind === 'objects' ? { boxes: [] } : { tags: [] };
}

/** What the model finds on a photo that has no annotation. Undefined while it looks, and null if it is not asked. */
function useProposal(photo: Photo, isWanted: boolean): Annotation | null | undefined {
  const [learnt, { classes, settings }] = [useStore(recipeModel).current, useStore(project)];
  const answer = useResult(
    () => (learnt && isWanted ? learnt.answer(photo.file) : undefined),
    [learnt, photo.id, isWanted],
  );
  const proposal = useMemo(
    () => answer && withinClasses(toAnnotation(answer, settings.threshold), new Set(classIdsOf({ classes }))),
    [answer, settings.threshold, classes],
  );
  return learnt && isWanted ? proposal : null;
}

function Workbench({ photos }: { photos: Photo[] }): JSX.Element {
  const { kind, classes, learntPhotos } = useStore(project);
  const chosen = useStore(selection, ({ photoId }) => photoId);
  const known = useMemo(() => new Set(classIdsOf({ classes })), [classes]);
  const [declined, setDeclined] = useState<string[]>([]);
  const isDone = ({ annotation }: Photo): boolean => withinClasses(annotation, known) !== null;
  const at = Math.max(
    photos.findIndex(({ id }) => id === chosen),
    0,
  );
  const photo = photos[at];
  const own = useMemo(() => withinClasses(photo.annotation, known), [photo.annotation, known]);
  const proposal = useProposal(photo, !photo.annotation && !declined.includes(photo.id));
  const nextOpen = [...photos.slice(at + 1), ...photos.slice(0, at)].find((other) => !isDone(other));
  const go = (other: Photo | undefined) => other && selection.set({ photoId: other.id });

  function onChange(what: string, annotation: Annotation | null, extendsLast?: boolean): void {
    // Or the proposal would come back in place of the last mark that the user deletes.
    if (!annotation) setDeclined([...declined, photo.id]);
    annotate(photo.id, what, annotation, { wasProposed: proposes, extendsLast });
  }
  function remove(): void {
    go(photos[at + 1] ?? photos[at - 1]);
    deletePhoto(photo);
    tell('Deleted the photo. Undo brings it back.');
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (!Object.hasOwn(PAGE_KEYS, event.key) || (event.target as Element).matches('input, select')) return;
    event.preventDefault();
    go(photos[at + PAGE_KEYS[event.key]]);
  }
  function state(): string {
    const isHeld = photo.held && !learntPhotos.includes(photo.hashes[0]);
    if (proposal === undefined) return 'The model is looking…';
    if (proposal)
      return classesIn(proposal).length > 0
        ? 'This is what the model proposes. Accept it, or correct it.'
        : 'The model finds nothing here.';
    if (!own) return 'Not annotated, so it is not learnt from.';
    return `${classesIn(own).length > 0 ? 'Annotated' : 'Shows none of the classes'}, and ${isHeld ? 'kept for scoring' : 'to be learnt from'}.`;
  }

  const Editor = kind === 'objects' ? BoxEditor : kind === 'regions' ? MaskEditor : FactEditor;
  const proposes = Boolean(proposal) && classesIn(proposal!).length > 0;
  return (
    <div class="stack" onKeyDown={onKeyDown}>
      <div class="row photo-steps">
        <Button
          class="square"
          aria-label="Previous photo"
          repeats
          disabled={at === 0}
          action={() => go(photos[at - 1])}
        >
          <Icon name="previous" />
        </Button>
        <Button
          class="square"
          aria-label="Next photo"
          repeats
          disabled={at === photos.length - 1}
          action={() => go(photos[at + 1])}
        >
          <Icon name="next" />
        </Button>
        <p class="grow" id="photo-place">
          <b>
            {whole(at + 1)} of {whole(photos.length)}
          </b>{' '}
          <span class="note">{photo.name}</span>
        </p>
        <Button class="quiet" disabled={!nextOpen} action={() => go(nextOpen)}>
          Next to annotate
        </Button>
        <Button class="quiet" action={remove}>
          Delete the photo
        </Button>
      </div>
      <div class={proposal ? 'row photo-state proposal' : 'row photo-state'}>
        <p class="grow" id="photo-state" role="status">
          {state()}
        </p>
        {proposal && kind === 'objects' && <Threshold title="Propose from" least={LEAST_BOX_SCORE} />}
        {proposes && (
          <div class="row">
            <Button class="strong" action={() => onChange('accepting a proposal', proposal!)}>
              Accept
            </Button>
            <Button action={() => setDeclined([...declined, photo.id])}>Discard</Button>
          </div>
        )}
        {!own && !proposes && kind !== 'values' && (
          <Button
            action={() =>
              annotate(photo.id, 'marking a photo as empty', emptyAnnotation(kind, photo), {
                wasProposed: Boolean(proposal),
              })
            }
          >
            It shows none
          </Button>
        )}
      </div>
      <Editor photo={photo} annotation={own ?? proposal ?? null} isProposed={Boolean(proposal)} onChange={onChange} />
      <Gallery items={photos} pageSize={PHOTOS_IN_THE_STRIP} shownAt={at}>
        {(each, place) => (
          <Button
            class={isDone(each) ? 'thumb done' : 'thumb'}
            aria-label={`Photo ${place + 1}${isDone(each) ? ', annotated' : ''}`}
            aria-pressed={each === photo}
            action={() => go(each)}
          >
            <FileView file={each.file} />
          </Button>
        )}
      </Gallery>
    </div>
  );
}

export function AnnotatePanel(): JSX.Element {
  const { kind, photos } = useStore(project);
  return (
    <Panel id="annotate" step={2} title="Annotate" note={NOTES[kind] ?? 'Check what each photo is marked with.'}>
      {photos.length > 0 ? (
        <Workbench photos={photos} />
      ) : (
        <p class="note waiting">Your photos appear here once you add them.</p>
      )}
    </Panel>
  );
}
