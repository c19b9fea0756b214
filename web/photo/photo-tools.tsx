// The view in which ready-made models work on the user's photo.
import { ConvletError } from 'convlet';
import { pretrained } from 'convlet/tasks';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Camera } from '../components/camera.js';
import { download } from '../components/download.js';
import { Button, DropZone, FileButton, IMAGE_TYPES, Select } from '../components/fields.js';
import { Panel } from '../components/panel.js';
import { byteSize, percent } from '../components/wording.js';
import { Comparison } from './comparison.js';
import { ModelCheck } from './model-check.js';
import { OwnModel } from './own-model.js';
import { asShowable } from './showable.js';
import { isLoaded, loadTool, runTool, TOOLS, type ModelDescription, type Outcome, type Tool } from './tools.js';

const CHOICES = Object.values<Tool>(TOOLS).map((tool) => [tool, tool.title] as const);

async function snapshot(video: HTMLVideoElement): Promise<File> {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext('2d')!.drawImage(video, 0, 0);
  return new File([await canvas.convertToBlob()], 'camera.png');
}

function describe({ found, width, height }: Outcome): string {
  if (!found) return `Done: ${width} × ${height} pixels.`;
  return `Found: ${found.map(({ label, score }) => `${label} (${percent(score)})`).join(', ') || 'nothing'}.`;
}

export function PhotoTools(): JSX.Element {
  const [photo, setPhoto] = useState<File | null>(null);
  const [tool, setTool] = useState<Tool>(TOOLS.background);
  const [outcome, setOutcome] = useState<Outcome | null>(null);
  const [job, setJob] = useState<{ what: string; share: number } | null>(null);
  const [isFilming, setFilming] = useState(false);
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  const [unknownModel, setUnknownModel] = useState<File | null>(null);
  const stopper = useRef<AbortController>(null);
  const cancel = () => stopper.current?.abort();
  useEffect(() => cancel, []);

  function startOver(): void {
    cancel();
    setOutcome(null);
  }
  async function take([file]: File[]): Promise<void> {
    const showable = await asShowable(file);
    startOver();
    setFilming(false);
    setPhoto(showable);
  }
  async function run(files?: File[], description?: ModelDescription): Promise<void> {
    startOver();
    const { signal } = (stopper.current = new AbortController());
    const report = (what: string, share: number) => void (signal.aborted || setJob({ what, share }));
    try {
      if (files || !isLoaded(tool)) {
        report('Loading the model', 0);
        await loadTool(tool, files?.[0], {
          ...description,
          signal,
          onProgress: ({ loaded, total }) => report('Loading the model', total ? loaded / total : 0),
        });
      }
      if (photo)
        setOutcome(
          await runTool(tool, photo, { signal, onProgress: ({ done, total }) => report('Working', done / total) }),
        );
      setUnknownModel(null);
    } catch (error) {
      const needsAnswers = error instanceof ConvletError && error.code === 'INVALID_OPTION';
      if (!files || description || !needsAnswers) throw error;
      setUnknownModel(files[0]);
    } finally {
      if (stopper.current.signal === signal) setJob(null);
    }
  }

  const pinned = 'pinned' in tool.model ? pretrained[tool.model.pinned] : null;
  const needsDownload = pinned && !isLoaded(tool);
  return (
    <>
      <Panel
        id="photo"
        title="Photo tools"
        note="Ready-made networks, at work on your device. The photo is never uploaded."
      >
        <div class="columns">
          <div class="stack">
            <DropZone onFiles={take}>
              <p>Drop a photo</p>
              <div class="row">
                <FileButton label="Choose a photo" accept={IMAGE_TYPES} onFiles={take} />
                <Button action={() => setFilming(!isFilming)}>
                  {isFilming ? 'Close the camera' : 'Use the camera'}
                </Button>
              </div>
            </DropZone>
            {isFilming && <Camera onVideo={setVideo} />}
            {isFilming && video && (
              <Button class="strong" action={async () => take([await snapshot(video)])}>
                Take the photo
              </Button>
            )}
            <Select
              label="Tool"
              value={tool}
              options={CHOICES}
              onChange={(next) => {
                startOver();
                setUnknownModel(null);
                setTool(next);
              }}
            />
            <p class="note">
              {pinned
                ? `${pinned.credit} (${pinned.license}).`
                : 'ESRGAN Slim from UpscalerJS (MIT). It comes with the page.'}
              {needsDownload && ` It is fetched from GitHub once (${byteSize(pinned.bytes)}), when you ask.`}
            </p>
            {job ? (
              <div class="row">
                <progress class="grow" aria-label={job.what} {...(job.share > 0 && { value: job.share })} />
                <Button action={cancel}>Cancel</Button>
              </div>
            ) : (
              <div class="row">
                <Button class="primary" disabled={!photo} action={run}>
                  {needsDownload ? 'Get the model and run' : 'Run'}
                </Button>
                {pinned && <FileButton label="Use my own model" onFiles={run} />}
              </div>
            )}
            {unknownModel && (
              <OwnModel
                key={unknownModel}
                file={unknownModel}
                tool={tool}
                onDescribed={(description) => run([unknownModel], description)}
              />
            )}
            <p id="outcome" role="status">
              {job ? `${job.what}…` : outcome && describe(outcome)}
            </p>
            {outcome && photo && (
              <Button
                class="strong"
                action={() => download(outcome.image, `${photo.name.replace(/\.\w+$/, '')}-${tool.suffix}.png`)}
              >
                Download the result
              </Button>
            )}
          </div>
          {photo ? (
            <Comparison key={tool.suffix} before={photo} after={outcome?.image} start={pinned ? 0 : 50} />
          ) : (
            <p class="note placeholder">Your photo and the result appear here.</p>
          )}
        </div>
      </Panel>
      <ModelCheck />
    </>
  );
}
