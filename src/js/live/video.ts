// Runs a model or a task on the newest frame of a camera or a video, and skips those that it has no time for.
import { callback, object, refuse } from '../checks/check.js';
import { liveOptionChecks, type LiveSource, openLocalView } from './local-view.js';
import type { VideoView, VideoViewOptions } from './types.js';

// A paused or newly loaded video presents no frames, but fires these events when its picture changes.
const PICTURE_EVENTS = ['loadeddata', 'seeked', 'pause'];

/** Calls `onChange` for each new picture, until the returned function is called. */
function followPictures(video: HTMLVideoElement, onChange: () => void): () => void {
  const following = new AbortController();
  const { signal } = following;
  const canTell = typeof video.requestVideoFrameCallback === 'function';
  let time = video.currentTime;
  const wait = (): number => (canTell ? video.requestVideoFrameCallback(check) : requestAnimationFrame(check));
  function check(): void {
    if (signal.aborted) return;
    if (canTell || video.currentTime !== time) onChange();
    time = video.currentTime;
    wait();
  }
  for (const type of PICTURE_EVENTS) video.addEventListener(type, onChange, { signal });
  wait();
  return () => following.abort();
}

/**
 * `run` gets one frame at a time, always the newest, as in `(frame) => model.classify(frame)`. The caller starts and
 * stops the video and its camera.
 */
export function watchVideo<Result>(
  video: HTMLVideoElement,
  run: (frame: ImageBitmap) => Result | Promise<Result>,
  options: VideoViewOptions<Result>,
): VideoView {
  if (video?.tagName !== 'VIDEO') refuse('watchVideo: video', 'a video element', video);
  callback()(run, 'watchVideo: run');
  const checkOptions = object({ onResult: callback<typeof options.onResult>() }, liveOptionChecks);
  const { onResult, ...liveOptions } = checkOptions(options, 'watchVideo');

  type Outcome = { result: Result; frame: ImageBitmap };
  const source: LiveSource<Outcome, void, never> = {
    metrics: [],
    subscribe: (onChange) => followPictures(video, onChange),
    apply: () => undefined,
    discard: ({ frame }) => frame.close(),
    async make() {
      if (video.readyState < video.HAVE_CURRENT_DATA || video.videoWidth === 0) return undefined;
      const frame = await createImageBitmap(video);
      try {
        return { result: await run(frame), frame };
      } catch (error) {
        frame.close();
        throw error;
      }
    },
  };
  const { view, sendInput } = openLocalView(source, ({ result, frame }) => onResult(result, frame), liveOptions);
  return Object.assign(view, { refresh: () => sendInput() });
}
