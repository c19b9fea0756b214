// The camera's picture. The camera is on for as long as this is on the page.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf, showError } from '../state/notices.js';
import { Button } from './fields.js';

const FAILURES: Record<string, string> = {
  NotAllowedError: "The camera was refused. Allow it in this site's settings, or draw or add files instead.",
  NotFoundError: 'No camera was found. Connect one, or draw or add files instead.',
  NotReadableError: 'The camera cannot be read. Another program may be using it.',
};

async function openCamera(): Promise<MediaStream> {
  if (!navigator.mediaDevices) throw new Error('Browsers offer the camera only to a page on HTTPS or localhost.');
  return navigator.mediaDevices.getUserMedia({ video: true });
}

/** `onVideo` gets the element once it has a picture, and null when it has none any more. */
export function Camera({ onVideo }: { onVideo: (video: HTMLVideoElement | null) => void }): JSX.Element {
  const video = useRef<HTMLVideoElement>(null);
  const [failure, setFailure] = useState<string | null>(null);

  useEffect(() => {
    if (failure) return;
    let isWanted = true;
    const opening = openCamera();
    opening.then(
      (stream) => {
        if (!isWanted) return;
        video.current!.srcObject = stream;
        // Unlike `autoplay`, this also plays while the picture is scrolled out of sight.
        video.current!.play().catch(showError);
        stream.getVideoTracks()[0].onended = () => setFailure('The camera was disconnected.');
      },
      (error: Error) => isWanted && setFailure(FAILURES[error.name] ?? `The camera did not start: ${messageOf(error)}`),
    );
    return () => {
      isWanted = false;
      onVideo(null);
      opening.then(
        (stream) => stream.getTracks().forEach((track) => track.stop()),
        () => undefined,
      );
    };
  }, [failure]);

  if (!failure) {
    return (
      <video
        class="camera"
        ref={video}
        aria-label="The camera's picture"
        muted
        playsInline
        onLoadedData={() => onVideo(video.current)}
      />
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
