// A tool at work on the camera. Each result is shown with the frame that it was made of, never on a newer one.
import { watchVideo } from 'convlet/live';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { milliseconds } from '../components/wording.js';
import { showError } from '../state/notices.js';
import { listFound, paint, type ToolTask } from './tools.js';
import { cancel } from './workbench.js';

/** Give it a new `key` with each task. */
export function LiveResult({ video, task }: { video: HTMLVideoElement; task: ToolTask }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [caption, setCaption] = useState<string | null>(null);

  useLayoutEffect(() => {
    const stopper = new AbortController();
    const context = canvas.current!.getContext('2d')!;
    async function run(frame: ImageBitmap) {
      const start = performance.now();
      return { result: await task.run(frame, { signal: stopper.signal }), ms: performance.now() - start };
    }
    const view = watchVideo(video, run, {
      maxBufferedFrames: 0,
      onResult({ result, ms }, frame) {
        paint(context, result, frame);
        setCaption(`${milliseconds(ms)} a frame. ${Array.isArray(result) ? listFound(result) : ''}`);
      },
      // What fails on one frame fails on the next, and the last result must not stay as if it were live.
      onError(error) {
        cancel();
        showError(error);
      },
    });
    return () => {
      view.close();
      stopper.abort();
    };
  }, [video, task]);

  return (
    <>
      <canvas ref={canvas} class="live-result" hidden={!caption} role="img" aria-label="The live result" />
      <p class="note" id="live-outcome">
        {caption ?? 'Working on the first frame…'}
      </p>
    </>
  );
}
