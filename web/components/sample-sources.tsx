// The ways in which samples come in: drawn, from the camera, or from files.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { offerFiles } from '../importing/import.js';
import type { SampleClass } from '../project/project.js';
import { addCapture } from '../samples/collection.js';
import { FRAME_SIDE, fromFrame } from '../samples/images.js';
import { attempt, tell } from '../state/notices.js';
import { Camera } from './camera.js';
import { useFrames, usePad } from './capture.js';
import { Button, DropZone, FileButton } from './fields.js';
import { PictureView } from './pictures.js';

const FRAMES_PER_RECORDING = 20;
const FRAMES_PER_SECOND = 10;

export function DrawSource({ target }: { target: SampleClass }): JSX.Element {
  const { pad, drawing, picture, clear } = usePad('Pad for new samples');
  function add(): Promise<void> {
    if (!drawing) throw new Error('Draw something on the pad first.');
    clear();
    return addCapture({ what: 'drawing', frames: [structuredClone(drawing)], annotation: { classId: target.id } });
  }
  return (
    <>
      <div class="source">
        {pad}
        <figure class="preview">
          <PictureView picture={picture} label="The new sample as the network sees it" />
          <figcaption class="note">What the network sees</figcaption>
        </figure>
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

/** Anything that interrupts a recording ends it. It would otherwise go on later, with whatever the camera sees then. */
export function Recorder({ target }: { target: SampleClass }): JSX.Element {
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  const [frames, setFrames] = useState<ImageData[] | null>(null);
  const isRecording = frames !== null;
  useFrames(
    isRecording ? video : null,
    FRAMES_PER_SECOND,
    (frame) => fromFrame(frame, FRAME_SIDE),
    (frame) => {
      if (!frames || frames.length === FRAMES_PER_RECORDING) return;
      // In place, since the next frame may come before the next render.
      frames.push(frame);
      if (frames.length < FRAMES_PER_RECORDING) return setFrames([...frames]);
      setFrames(null);
      attempt(() => addCapture({ what: 'recording', frames, annotation: { classId: target.id } }));
    },
  );

  function interrupt(): void {
    if (isRecording) tell('The recording was interrupted, so none of it was added.');
    setFrames(null);
  }
  useEffect(interrupt, [video, target.id]);
  useEffect(() => {
    const listening = new AbortController();
    const track = (video?.srcObject as MediaStream | null)?.getVideoTracks()[0];
    for (const [source, type] of [
      [document, 'visibilitychange'],
      [video, 'pause'],
      [track, 'mute'],
    ] as const) {
      source?.addEventListener(type, interrupt, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [video, isRecording]);

  return (
    <>
      <Camera onVideo={setVideo} />
      <div class="row">
        <Button class="strong grow" disabled={!video || isRecording} action={() => setFrames([])}>
          {frames ? `Recording, ${frames.length} of ${FRAMES_PER_RECORDING}` : `Record for “${target.name}”`}
        </Button>
        <Button disabled={!isRecording} action={() => setFrames(null)}>
          Cancel
        </Button>
      </div>
      <p class="note">Record each class at least twice: a recording is either learnt from or kept for scoring.</p>
    </>
  );
}

export function Snapshots(): JSX.Element {
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  return (
    <div class="stack whole-frames">
      <Camera onVideo={setVideo} />
      <Button
        class="strong"
        disabled={!video}
        action={() => addCapture({ what: 'photo', frames: [fromFrame(video!)], annotation: null })}
      >
        Take a photo
      </Button>
      <p class="note">Change the scene between photos. A score on near copies says little.</p>
    </div>
  );
}

/** Without a `target`, photos come in with the annotations beside them, or with none. */
export function FileSource({ target }: { target: SampleClass | undefined }): JSX.Element {
  return (
    <DropZone onFiles={offerFiles}>
      <p>{target ? `Drop images for “${target.name}”` : 'Drop photos'}</p>
      <p class="note">
        {target
          ? 'Or a folder or zip with a folder for each class, or photos with a CSV file of their classes.'
          : 'Or a folder or zip. Annotations come along: COCO, YOLO, Pascal VOC, LabelMe, masks or CSV.'}
      </p>
      <div class="row">
        <FileButton label="Choose files" multiple onFiles={offerFiles} />
        <FileButton label="Choose a folder" folder onFiles={offerFiles} />
      </div>
    </DropZone>
  );
}
