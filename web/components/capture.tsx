// Follows the camera's frames, and the drawing on a pad.
import { watchVideo } from 'convlet/live';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { project } from '../project/current.js';
import type { Picture } from '../samples/images.js';
import { see, sightOf } from '../samples/seeing.js';
import { showError } from '../state/notices.js';
import { DrawingPad } from './drawing-pad.js';
import { useSightText } from './pictures.js';

/** Runs `work` on the newest frame, one at a time, and hands each result to `onResult`. */
export function useFrames<T>(
  video: HTMLVideoElement | null,
  maxFps: number,
  work: (frame: ImageBitmap) => T | Promise<T>,
  onResult: (result: T) => void,
): void {
  const latest = useRef({ work, onResult });
  latest.current = { work, onResult };
  useEffect(() => {
    if (!video) return;
    const view = watchVideo(video, (frame) => latest.current.work(frame), {
      maxFps,
      onResult: (result) => latest.current.onResult(result),
      onError: showError,
    });
    return () => view.close();
  }, [video, maxFps]);
}

interface Pad {
  pad: JSX.Element;
  drawing: ImageData | null;
  /** What the network would see of it. While the pen moves, this is a stroke or so behind. */
  picture: Picture | null;
  clear: () => void;
}

export function usePad(label: string): Pad {
  const sightText = useSightText();
  const [drawing, setDrawing] = useState<ImageData | null>(null);
  const [seen, setSeen] = useState<{ sheet: number; picture: Picture } | null>(null);
  const [sheet, setSheet] = useState(0);
  const turn = useRef<Promise<unknown>>(Promise.resolve());
  useEffect(() => {
    let isWanted = true;
    const look = async () =>
      isWanted && drawing && setSeen({ sheet, picture: await see(drawing, sightOf(project.value)) });
    turn.current = turn.current.then(look).catch(showError);
    return () => void (isWanted = false);
  }, [drawing, sightText]);
  return {
    pad: <DrawingPad key={sheet} label={label} onDraw={setDrawing} />,
    drawing,
    picture: seen?.sheet === sheet ? seen.picture : null,
    clear() {
      setDrawing(null);
      setSheet(sheet + 1);
    },
  };
}
