// The camera's picture. The camera is on for as long as this is on the page.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf, showError } from '../state/notices.js';
import { Button } from './fields.js';

const FAILURES: Record<string, string> = {
  NotAllowedError: "The camera was refused. Allow it in this site's settings, or use files instead.",
  NotFoundError: 'No camera was found. Connect one, or use files instead.',
  NotReadableError: 'The camera cannot be read. Another program may be using it.',
};

/** The camera that the user has switched to, for every panel of the page. Empty for the browser's choice. */
let preferred: MediaTrackConstraints = {};

async function openCamera(): Promise<MediaStream> {
  if (!navigator.mediaDevices) throw new Error('Browsers offer the camera only to a page on HTTPS or localhost.');
  return navigator.mediaDevices.getUserMedia({ video: preferred });
}

/** Null if there is no other. A phone lists each lens of its back, so it goes from side to side instead. */
async function cameraAfter(track: MediaStreamTrack): Promise<MediaTrackConstraints | null> {
  const devices = await navigator.mediaDevices.enumerateDevices();
  const cameras = devices.filter(({ kind }) => kind === 'videoinput') as InputDeviceInfo[];
  if (cameras.length < 2) return null;
  const { deviceId, facingMode } = track.getSettings();
  const otherSide = facingMode === 'environment' ? 'user' : 'environment';
  const hasOtherSide = cameras.some((camera) => camera.getCapabilities?.().facingMode?.includes(otherSide));
  if (facingMode && hasOtherSide) return { facingMode: { exact: otherSide } };
  const next = cameras[(cameras.findIndex((camera) => camera.deviceId === deviceId) + 1) % cameras.length];
  return { deviceId: { exact: next.deviceId } };
}

/** `onVideo` gets the element once it has a picture, and null when it has none any more. */
export function Camera({ onVideo }: { onVideo: (video: HTMLVideoElement | null) => void }): JSX.Element {
  const video = useRef<HTMLVideoElement>(null);
  const [failure, setFailure] = useState<string | null>(null);
  const [chosen, setChosen] = useState(preferred);
  const [next, setNext] = useState<MediaTrackConstraints | null>(null);

  useEffect(() => {
    if (failure) return;
    let isWanted = true;
    let track: MediaStreamTrack | undefined;
    function fail(message: string): void {
      // The camera that was switched to may be the one that is gone.
      preferred = {};
      setFailure(message);
    }
    async function start(): Promise<void> {
      const stream = await openCamera();
      [track] = stream.getVideoTracks();
      if (!isWanted) return track.stop();
      track.onended = () => fail('The camera was disconnected.');
      video.current!.srcObject = stream;
      // Unlike `autoplay`, this also plays while the picture is scrolled out of sight.
      video.current!.play().catch(showError);
      const other = await cameraAfter(track);
      if (isWanted) setNext(other);
    }
    start().catch(
      (error: Error) => isWanted && fail(FAILURES[error.name] ?? `The camera did not start. ${messageOf(error)}`),
    );
    return () => {
      isWanted = false;
      onVideo(null);
      // At once, since a phone opens no second camera while the first is on.
      track?.stop();
    };
  }, [failure, chosen]);

  if (!failure) {
    return (
      <div class="camera-view">
        <video
          class="camera"
          ref={video}
          aria-label="The camera's picture"
          muted
          playsInline
          onLoadedData={() => onVideo(video.current)}
        />
        {next && <Button action={() => setChosen((preferred = next))}>Switch camera</Button>}
      </div>
    );
  }
  return (
    <div class="stack">
      <p class="problem" role="alert">
        {failure}
      </p>
      <Button action={() => setFailure(null)}>Try again</Button>
    </div>
  );
}
