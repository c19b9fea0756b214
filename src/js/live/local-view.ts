// A frame channel whose two ends are on this thread. The work of making a frame may well be in the worker.
import { callback } from '../checks/check.js';
import { onRefresh } from './channel/clock.js';
import { pacingChecks } from './channel/messages.js';
import { FrameSender, type FrameSource } from './channel/sender.js';
import { FrameViewer } from './channel/viewer.js';
import type { LiveOptions, LiveView } from './types.js';

export const liveOptionChecks = { ...pacingChecks, onError: callback<(error: unknown) => void>() };

export interface LiveSource<Frame, Input, Metric> extends FrameSource<Frame, Input, Metric> {
  /** Calls `onChange` whenever the state changes, until the returned function is called. */
  subscribe(onChange: () => void): () => void;
  /** Frees what a frame holds. */
  discard?(frame: Frame): void;
}

/** The `onError` that it returns is the caller's, but silent once the view is closed. */
export function openLocalView<Frame, Input, Metric>(
  source: LiveSource<Frame, Input, Metric>,
  show: (frame: Frame, metrics: Metric[]) => unknown,
  { onError: report = console.error, ...pacing }: LiveOptions,
): { view: LiveView; sendInput: (input: Input) => void; onError: (error: unknown) => void } {
  let isOpen = true;
  const onError = (error: unknown): void => void (isOpen && report(error));
  const discard = (frame: Frame): void => source.discard?.(frame);
  const viewer = new FrameViewer<Frame, Input, Metric>({ show, onRefresh, discard, onError, pacing });
  const sender = new FrameSender<Frame, Input, Metric>({
    source,
    encode: (frame) => frame,
    send: (message) => viewer.receive(message),
    discard,
    onError,
  });
  const unsubscribe = source.subscribe(() => sender.invalidate());
  viewer.connect((message) => sender.receive(message));

  const view: LiveView = {
    get maxFps() {
      return viewer.pacing.maxFps;
    },
    set maxFps(value) {
      viewer.setKnob('maxFps', value);
    },
    get maxBufferedFrames() {
      return viewer.pacing.maxBufferedFrames;
    },
    set maxBufferedFrames(value) {
      viewer.setKnob('maxBufferedFrames', value);
    },
    measures: () => viewer.measures(),
    resetMeasures: () => viewer.resetMeasures(),
    close() {
      isOpen = false;
      unsubscribe();
      sender.close();
      viewer.close();
    },
  };
  return { view, sendInput: (input) => viewer.sendInput(input), onError };
}
