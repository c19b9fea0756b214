// Gives the user's own layers a sample, a drawing, a camera frame or a photo, and shows their prediction and insides.
import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { clearProbe, pacing, setProbe } from '../learning/live.js';
import { project } from '../project/current.js';
import { FRAME_SIDE, fromFrame, type Picture } from '../samples/images.js';
import { readSample } from '../samples/reading.js';
import { splitSamples } from '../samples/samples.js';
import { see, sightOf } from '../samples/seeing.js';
import { useStore } from '../state/store.js';
import { Camera } from './camera.js';
import { useFrames, usePad } from './capture.js';
import { useSamples } from './collect-panel.js';
import { Button, DropZone, FileButton, IMAGE_TYPES, optionsOf, Segments } from './fields.js';
import { useResult } from './hooks.js';
import { LayerViews } from './layer-views.js';
import { Panel } from './panel.js';
import { Gallery, Thumbnail, useSightText } from './pictures.js';
import { Prediction } from './prediction.js';

const SOURCES = { sample: 'Sample', drawing: 'Drawing', camera: 'Live video', photo: 'Photo' };

/** Without a picture there is no answer either. */
function useProbe(picture: Picture | null | undefined): void {
  useEffect(() => (picture ? setProbe(picture) : clearProbe()), [picture]);
  useEffect(() => clearProbe, []);
}

/** Only the example starts with a sample shown. Elsewhere its answer could be taken for the user's latest. */
function SampleProbe(): JSX.Element {
  const all = useSamples();
  const samples = useMemo(() => {
    const { training, validation } = splitSamples(all);
    return validation.length > 0 ? validation : training;
  }, [all]);
  const [chosen, choose] = useState<string | null>(null);
  const sample = samples.find(({ key }) => key === chosen) ?? (project.value.isExample ? samples.at(0) : undefined);
  useProbe(useResult(() => sample && readSample(sample, sightOf(project.value)), [sample?.key, useSightText()]));
  if (samples.length === 0) return <p class="note">There are no samples yet.</p>;
  return (
    <Gallery items={samples}>
      {(each, at) => (
        <Button
          class="thumb"
          aria-label={`Show sample ${at + 1}`}
          aria-pressed={each === sample}
          action={() => choose(each.key)}
        >
          <Thumbnail sample={each} />
        </Button>
      )}
    </Gallery>
  );
}

function DrawingProbe(): JSX.Element {
  const { pad, picture, clear } = usePad('Pad to test on');
  useProbe(picture);
  return (
    <>
      {pad}
      <Button action={clear}>Wipe the pad</Button>
    </>
  );
}

function CameraProbe(): JSX.Element {
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  useEffect(() => clearProbe, [video]);
  useFrames(
    video,
    useStore(pacing).maxFps,
    (frame) => see(fromFrame(frame, FRAME_SIDE), sightOf(project.value)),
    setProbe,
  );
  return <Camera onVideo={setVideo} />;
}

export function PhotoPicker({ onFile }: { onFile: (file: File) => void }): JSX.Element {
  const take = ([file]: File[]) => onFile(file);
  return (
    <DropZone onFiles={take}>
      <p>Drop a photo</p>
      <FileButton label="Choose a photo to test" accept={IMAGE_TYPES} onFiles={take} />
    </DropZone>
  );
}

function PhotoProbe(): JSX.Element {
  const [file, setFile] = useState<File | null>(null);
  useProbe(useResult(() => (file ? see(file, sightOf(project.value)) : undefined), [file, useSightText()]));
  return <PhotoPicker onFile={setFile} />;
}

const PROBES = { sample: SampleProbe, drawing: DrawingProbe, camera: CameraProbe, photo: PhotoProbe };

export function UnderstandPanel(): JSX.Element {
  const isDrawn = useStore(project, ({ kind }) => kind === 'drawings');
  const sources = optionsOf(SOURCES).filter(([name]) => name !== 'drawing' || isDrawn);
  const [wanted, setSource] = useState<keyof typeof SOURCES>('sample');
  const [source] = sources.find(([name]) => name === wanted) ?? sources[0];
  const Probe = PROBES[source];
  return (
    <Panel id="understand" step={4} title="Understand" note="Try it out and look inside, also while it learns.">
      <div class="columns">
        <div class="stack">
          <Segments label="Show it" value={source} options={sources} onChange={setSource} />
          <Probe />
        </div>
        <Prediction />
        <LayerViews />
      </div>
    </Panel>
  );
}
