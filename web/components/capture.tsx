// Turns the camera's frames, and drawings, into pictures as the network sees them.
import { watchVideo } from 'convlet/live';
import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { project } from '../project/current.js';
import { shapeOf } from '../project/project.js';
import { fromDrawing, fromFrame, type Drawing, type Picture } from '../samples/images.js';
import { showError } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { DrawingPad } from './drawing-pad.js';

/** Calls `onPicture` with camera frames as the network sees them. */
export function useFrames(video: HTMLVideoElement | null, maxFps: number, onPicture: (picture: Picture) => void): void {
  const latest = useRef(onPicture);
  latest.current = onPicture;
  useEffect(() => {
    if (!video) return;
    const view = watchVideo(video, (frame) => fromFrame(frame, shapeOf(project.value)), {
      maxFps,
      onResult: (picture) => latest.current(picture),
      onError: showError,
    });
    return () => view.close();
  }, [video, maxFps]);
}

/** A pad, and what the network would see of it under the project's settings. */
export function usePad(label: string): { pad: JSX.Element; picture: Picture | null; clear: () => void } {
  const { side, channels, settings } = useStore(project);
  const [drawing, setDrawing] = useState<Drawing | null>(null);
  const [sheet, setSheet] = useState(0);
  return {
    pad: <DrawingPad key={sheet} label={label} onDraw={setDrawing} />,
    picture: useMemo(
      () => drawing && fromDrawing(drawing, [side, side, channels], settings),
      [drawing, side, channels, settings],
    ),
    clear() {
      setDrawing(null);
      setSheet(sheet + 1);
    },
  };
}
