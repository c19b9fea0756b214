// Gives the network a sample, a drawing, a camera frame or a photo, and shows its prediction and its layers.
import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { pacing, setProbe } from '../learning/live.js';
import { project } from '../project/current.js';
import { shapeOf } from '../project/project.js';
import { listSamples, readSample, splitSamples, type SampleRef } from '../samples/reading.js';
import { showError } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Camera } from './camera.js';
import { useFrames, usePad } from './capture.js';
import { Button, DropZone, FileButton, IMAGE_TYPES, optionsOf, Segments } from './fields.js';
import { LayerViews } from './layer-views.js';
import { Panel } from './panel.js';
import { Gallery, Thumbnail } from './pictures.js';
import { Prediction } from './prediction.js';

const SOURCES = { sample: 'Sample', drawing: 'Drawing', camera: 'Live video', photo: 'Photo' };

function SampleProbe(): JSX.Element {
  const { classes, batches, side, channels } = useStore(project);
  const samples = useMemo(() => {
    const { training, validation } = splitSamples(listSamples({ classes, batches }));
    return validation.length > 0 ? validation : training;
  }, [classes, batches]);
  const [chosen, choose] = useState(0);
  const sample: SampleRef | undefined = samples[chosen] ?? samples[0];
  useEffect(() => {
    let isCurrent = true;
    if (sample) readSample(sample, [side, side, channels]).then((picture) => isCurrent && setProbe(picture), showError);
    else setProbe(null);
    return () => void (isCurrent = false);
  }, [sample?.batch.id, sample?.index, side, channels]);
  if (!sample) return <p class="note">There are no samples yet.</p>;
  return (
    <Gallery samples={samples}>
      {(each, at) => (
        <Button
          class="thumb"
          aria-label={`Show sample ${at + 1}`}
          aria-pressed={each === sample}
          action={() => choose(at)}
        >
          <Thumbnail sample={each} />
        </Button>
      )}
    </Gallery>
  );
}

function DrawingProbe(): JSX.Element {
  const { pad, picture, clear } = usePad('Pad to test on');
  useEffect(() => setProbe(picture), [picture]);
  return (
    <>
      {pad}
      <Button action={clear}>Wipe the pad</Button>
    </>
  );
}

function CameraProbe(): JSX.Element {
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  useEffect(() => setProbe(null), []);
  useFrames(video, useStore(pacing).maxFps, setProbe);
  return <Camera onVideo={setVideo} />;
}

function PhotoProbe(): JSX.Element {
  useEffect(() => setProbe(null), []);
  async function show([file]: File[]): Promise<void> {
    const { readPhoto } = await import('../samples/importing.js');
    setProbe(await readPhoto(file, shapeOf(project.value)));
  }
  return (
    <DropZone onFiles={show}>
      <p>Drop a photo</p>
      <FileButton label="Choose a photo to test" accept={IMAGE_TYPES} onFiles={show} />
    </DropZone>
  );
}

const PROBES = { sample: SampleProbe, drawing: DrawingProbe, camera: CameraProbe, photo: PhotoProbe };

export function UnderstandPanel(): JSX.Element {
  const [source, setSource] = useState<keyof typeof SOURCES>('sample');
  const Probe = PROBES[source];
  return (
    <Panel id="understand" step={4} title="Understand" note="Try it out and look inside, also while it learns.">
      <div class="columns">
        <div class="stack">
          <Segments label="Show it" value={source} options={optionsOf(SOURCES)} onChange={setSource} />
          <Probe />
        </div>
        <Prediction />
        <LayerViews />
      </div>
    </Panel>
  );
}
