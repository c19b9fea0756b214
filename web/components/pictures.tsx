// Small images: any pixels, and samples read from their Blobs.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { project } from '../project/current.js';
import { shapeOf } from '../project/project.js';
import { toImageData, type Picture } from '../samples/images.js';
import { readSample, type SampleRef } from '../samples/reading.js';
import { showError } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Button } from './fields.js';

const PAGE_SIZE = 18;

/** Without a label it is decoration. */
export function Pixels({
  image,
  label,
  width,
}: {
  image: ImageData | null;
  label?: string;
  width?: number;
}): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const element = Object.assign(canvas.current!, { width: image?.width ?? 1, height: image?.height ?? 1 });
    if (image) element.getContext('2d', { willReadFrequently: true })!.putImageData(image, 0, 0);
  }, [image]);
  const naming = label ? ({ role: 'img', 'aria-label': label } as const) : { 'aria-hidden': true };
  return <canvas ref={canvas} class="pixels" style={width ? { width: `${width}px` } : undefined} {...naming} />;
}

export function PictureView({ picture, label }: { picture: Picture | null; label?: string }): JSX.Element {
  return <Pixels image={useMemo(() => picture && toImageData(picture), [picture])} label={label} />;
}

export function Thumbnail({ sample, label }: { sample: SampleRef; label?: string }): JSX.Element {
  const [picture, setPicture] = useState<Picture | null>(null);
  const shape = useStore(project, (state) => String(shapeOf(state)));
  useEffect(() => {
    let isCurrent = true;
    readSample(sample, shapeOf(project.value)).then((read) => isCurrent && setPicture(read), showError);
    return () => void (isCurrent = false);
  }, [sample.batch.id, sample.index, shape]);
  return <PictureView picture={picture} label={label} />;
}

/** Shows a page of samples at a time. `children` draws one, given its place. */
export function Gallery({
  samples,
  children,
}: {
  samples: SampleRef[];
  children: (sample: SampleRef, at: number) => ComponentChildren;
}): JSX.Element {
  const [wanted, setPage] = useState(0);
  const pages = Math.ceil(samples.length / PAGE_SIZE);
  const page = Math.max(Math.min(wanted, pages - 1), 0);
  const first = page * PAGE_SIZE;
  return (
    <>
      <ul class="gallery">
        {samples.slice(first, first + PAGE_SIZE).map((sample, at) => (
          <li key={at}>{children(sample, first + at)}</li>
        ))}
      </ul>
      {pages > 1 && (
        <div class="row pager">
          <Button class="quiet" disabled={page === 0} action={() => setPage(page - 1)}>
            Previous
          </Button>
          <span class="note">
            {page + 1} of {pages}
          </span>
          <Button class="quiet" disabled={page === pages - 1} action={() => setPage(page + 1)}>
            Next
          </Button>
        </div>
      )}
    </>
  );
}
