// The three ways in which samples come into a class: drawn, recorded, or from files.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { editSettings, project } from '../project/current.js';
import type { SampleClass } from '../project/project.js';
import { addCapture } from '../samples/collection.js';
import type { Picture } from '../samples/images.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Camera } from './camera.js';
import { useFrames, usePad } from './capture.js';
import { Button, Check, DropZone, FileButton } from './fields.js';
import { PictureView } from './pictures.js';
import { counted, whole } from './wording.js';

const FRAMES_PER_RECORDING = 20;
const FRAMES_PER_SECOND = 10;
const NAMED_FAILURES = 3;
const PROGRESS_SPACING_MS = 300;

function Preview({ picture }: { picture: Picture | null }): JSX.Element {
  return (
    <figure class="preview">
      <PictureView picture={picture} label="The new sample as the network sees it" />
      <figcaption class="note">What the network sees</figcaption>
    </figure>
  );
}

export function DrawSource({ target }: { target: SampleClass }): JSX.Element {
  const { centre, invert } = useStore(project, ({ settings }) => settings);
  const { pad, picture, clear } = usePad('Pad for new samples');
  function add(): void {
    if (!picture) throw new Error('Draw something on the pad first.');
    addCapture([picture], target.id);
    clear();
  }
  return (
    <>
      <div class="source">
        {pad}
        <div class="stack">
          <Preview picture={picture} />
          <Check label="Centre" value={centre} onChange={(value) => editSettings({ centre: value })} />
          <Check label="Invert" value={invert} onChange={(value) => editSettings({ invert: value })} />
        </div>
      </div>
      <div class="row">
        <Button class="strong grow" action={add}>
          Add to “{target.name}”
        </Button>
        <Button action={clear}>Clear</Button>
      </div>
    </>
  );
}

export function CameraSource({ target }: { target: SampleClass }): JSX.Element {
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  const [picture, setPicture] = useState<Picture | null>(null);
  const [take, setTake] = useState<{ classId: number; frames: Picture[] } | null>(null);
  useFrames(video, FRAMES_PER_SECOND, (next) => {
    setPicture(next);
    if (!take || take.frames.length === FRAMES_PER_RECORDING) return;
    if (String(take.frames[0]?.shape) !== String(next.shape)) take.frames = [];
    if (take.frames.push(next) < FRAMES_PER_RECORDING) return;
    addCapture(take.frames, take.classId);
    setTake(null);
  });
  const record = () => setTake(take ? null : { classId: target.id, frames: [] });
  return (
    <>
      <div class="source">
        <Camera onVideo={setVideo} />
        {video && <Preview picture={picture} />}
      </div>
      <Button class="strong" disabled={!video} action={record}>
        {take ? `Cancel (${take.frames.length} of ${FRAMES_PER_RECORDING} frames)` : `Record for “${target.name}”`}
      </Button>
      <p class="note">Record each class at least twice: a recording is either learnt from or kept for scoring.</p>
    </>
  );
}

export function FileSource({ target }: { target: SampleClass | undefined }): JSX.Element {
  const [progress, setProgress] = useState<{ done: number; total: number } | null>(null);
  const stopper = useRef<AbortController>(null);
  useEffect(() => () => stopper.current?.abort(), []);

  async function add(files: File[]): Promise<void> {
    if (stopper.current) throw new Error('Wait until the files that are being read are in.');
    const { signal } = (stopper.current = new AbortController());
    setProgress({ done: 0, total: 0 });
    try {
      const { importFiles } = await import('../samples/importing.js');
      let shownAt = 0;
      const onProgress = (done: number, total: number) => {
        if (performance.now() - shownAt < PROGRESS_SPACING_MS) return;
        shownAt = performance.now();
        setProgress({ done, total });
      };
      const { added, unreadable } = await importFiles(files, target?.id, { signal, onProgress });
      const names = unreadable.slice(0, NAMED_FAILURES).join(', ') + (unreadable.length > NAMED_FAILURES ? ', …' : '');
      tell(
        `Added ${counted(added, 'sample')}.${names && ` ${counted(unreadable.length, 'file')} could not be read: ${names}`}`,
      );
    } catch (error) {
      if (!signal.aborted) throw error;
      tell('The import was stopped before its end. Samples that were already in are kept.');
    } finally {
      stopper.current = null;
      setProgress(null);
    }
  }

  return (
    <DropZone onFiles={add}>
      <p>Drop images for “{target?.name ?? 'a class'}”</p>
      <p class="note">Or a folder or zip with a folder for each class, or IDX, CIFAR-10, NumPy or CSV data.</p>
      {progress ? (
        <div class="row">
          <progress
            aria-label="Files read"
            {...(progress.total > 0 && { value: progress.done, max: progress.total })}
          />
          <span class="note">{whole(progress.done)}</span>
          <Button action={() => stopper.current?.abort()}>Cancel</Button>
        </div>
      ) : (
        <div class="row">
          <FileButton label="Choose files" multiple onFiles={add} />
          <FileButton label="Choose a folder" folder onFiles={add} />
        </div>
      )}
    </DropZone>
  );
}
