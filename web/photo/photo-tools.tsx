// The view in which ready-made models work on the user's photo, or live on the camera.
import { isDownloaded } from 'convlet/tasks';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Camera } from '../components/camera.js';
import { download } from '../components/download.js';
import { Button, FileButton, IMAGE_TYPES, Select } from '../components/fields.js';
import { Panel } from '../components/panel.js';
import { byteSize } from '../components/wording.js';
import { showError } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Comparison } from './comparison.js';
import { useDrops } from './drops.js';
import { LiveResult } from './live-result.js';
import { ModelCheck } from './model-check.js';
import { OwnModelForm } from './own-model.js';
import { TOOLS, type Tool } from './tools.js';
import {
  cancel,
  chooseTool,
  dropOwnModel,
  setCamera,
  start,
  takeOwnModel,
  takePhoto,
  workbench,
  type Job,
} from './workbench.js';

const CHOICES = TOOLS.map((tool) => [tool, tool.title] as const);

const STEPS: Record<Job['step'], string> = {
  loading: 'Loading the model',
  downloading: 'Downloading the model',
  working: 'Working',
};

async function snapshot(video: HTMLVideoElement): Promise<File> {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext('2d')!.drawImage(video, 0, 0);
  return new File([await canvas.convertToBlob()], 'camera.png');
}

/** Whether the tool's own model must be fetched. It looks again at each step of a job. */
function useNeedsDownload(tool: Tool, step: Job['step'] | undefined): boolean {
  const [kept, setKept] = useState<Tool | null>(null);
  useEffect(() => {
    let isWanted = true;
    if ('url' in tool.model)
      isDownloaded(tool.model).then((isKept) => isWanted && setKept(isKept ? tool : null), showError);
    return () => (isWanted = false);
  }, [tool, step]);
  return 'url' in tool.model && kept !== tool;
}

/** Names the model that is at work, and where it comes from. */
function Credit({ needsDownload }: { needsDownload: boolean }): JSX.Element {
  const { tool, own } = useStore(workbench);
  const { model } = tool;
  let origin = 'It comes with the page.';
  if ('url' in model) {
    origin = needsDownload
      ? `It is downloaded once (${byteSize(model.bytes)}, from ${new URL(model.url).host}), when you ask.`
      : 'It is kept on this device.';
  }
  return (
    <p class="note" id="credit">
      {own ? `Your own model: ${own.name}.` : `${model.credit} (${model.license}). ${origin}`}
    </p>
  );
}

function JobProgress({ job: { step, done, total } }: { job: Job }): JSX.Element {
  return (
    <div class="row">
      <progress key={step} class="grow" aria-label={STEPS[step]} {...(done > 0 && { value: done / total })} />
      {step === 'downloading' && (
        <span class="note" id="downloaded">
          {byteSize(done)} of {byteSize(total)}
        </span>
      )}
      <Button action={cancel}>Cancel</Button>
    </div>
  );
}

function Controls({ video }: { video: HTMLVideoElement | null }): JSX.Element {
  const { photo, tool, own, needsDescription, job, outcome, camera } = useStore(workbench);
  const needsDownload = useNeedsDownload(tool, job?.step) && !own;
  const run = needsDownload ? 'Get the model and run' : 'Run';
  const shown = camera === 'off' ? outcome : null;
  return (
    <div class="stack">
      <div class="drop">
        <p>Drop a photo anywhere</p>
        <div class="row">
          <FileButton label="Choose a photo" accept={IMAGE_TYPES} onFiles={([file]) => takePhoto(file)} />
          <Button action={() => setCamera(camera === 'off')}>
            {camera === 'off' ? 'Use the camera' : 'Close the camera'}
          </Button>
        </div>
      </div>
      <Select label="Tool" value={tool} options={CHOICES} onChange={chooseTool} />
      <Credit needsDownload={needsDownload} />
      {tool.formats && (
        <div class="row model-choice">
          <FileButton label="Use my own model" multiple onFiles={(files) => takeOwnModel(files)} />
          {own && <Button action={dropOwnModel}>Use the built-in model</Button>}
        </div>
      )}
      {own && needsDescription && (
        <OwnModelForm name={own.name} tool={tool} onDescribed={(description) => takeOwnModel(own.files, description)} />
      )}
      {job && <JobProgress job={job} />}
      {!job && !needsDescription && (
        <div class="row">
          {camera === 'off' && (
            <Button class="primary" disabled={!photo} action={() => start()}>
              {run}
            </Button>
          )}
          {camera !== 'off' && tool.runsLive && (
            <Button
              class="primary"
              disabled={camera === 'on' && !video}
              action={camera === 'on' ? () => start(true) : cancel}
            >
              {camera === 'on' ? `${run} live` : 'Stop'}
            </Button>
          )}
          {camera !== 'off' && (
            <Button class="strong" disabled={!video} action={async () => takePhoto(await snapshot(video!))}>
              Take the photo
            </Button>
          )}
          {shown && photo && (
            <Button
              class="strong"
              action={() => download(shown.image, `${photo.name.replace(/^.*\/|\.\w+$/g, '')}-${tool.suffix}.png`)}
            >
              Download the result
            </Button>
          )}
        </div>
      )}
      <p id="outcome" role="status">
        {job ? `${STEPS[job.step]}…` : shown?.summary}
      </p>
    </div>
  );
}

export function PhotoTools(): JSX.Element {
  const { photo, tool, outcome, camera, liveTask } = useStore(workbench);
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  const isDraggedOver = useDrops();
  // The camera never comes on by itself.
  useEffect(() => () => setCamera(false), []);

  let stage = <p class="note placeholder">Your photo and the result appear here.</p>;
  if (camera !== 'off') {
    stage = (
      <div class="filming">
        <Camera onVideo={setVideo} />
        {video && liveTask && <LiveResult key={liveTask} video={video} task={liveTask} />}
      </div>
    );
  } else if (photo) {
    stage = <Comparison key={tool.suffix} before={photo} after={outcome?.image} start={tool.runsLive ? 0 : 50} />;
  }
  return (
    <div class={isDraggedOver ? 'tools dragged-over' : 'tools'}>
      <Panel
        id="photo"
        title="Photo tools"
        note="Ready-made networks, at work on your device. No photo or video is ever uploaded."
      >
        <div class="columns">
          <Controls video={video} />
          {stage}
        </div>
      </Panel>
      <ModelCheck />
    </div>
  );
}
