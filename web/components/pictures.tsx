// Small images: any pixels, image files, and a project's samples.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { project } from '../project/current.js';
import { toImageData, type Picture } from '../samples/images.js';
import { readPictures, readSample } from '../samples/reading.js';
import type { Sample } from '../samples/samples.js';
import { sightOf } from '../samples/seeing.js';
import { useStore } from '../state/store.js';
import { Button } from './fields.js';
import { useObjectUrl, useResult } from './hooks.js';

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

/** An image file. Without a label it is decoration. */
export function FileView({ file, label = '' }: { file: Blob; label?: string }): JSX.Element {
  return <img class="file-view" src={useObjectUrl(file)} alt={label} draggable={false} />;
}

/** Changes whenever the user's own layers would see an image differently. */
export const useSightText = (): string => useStore(project, (state) => JSON.stringify(sightOf(state)));

function SeenSample({ sample, label }: { sample: Sample; label?: string }): JSX.Element {
  const sightText = useSightText();
  const { usesLayers } = project.value;
  const picture = useResult(
    async () =>
      usesLayers || sample.photo
        ? readSample(sample, sightOf(project.value))
        : (await readPictures(sample.batch, [sample.index]))[0],
    [sample.key, sightText, usesLayers],
  );
  return <PictureView picture={picture ?? null} label={label} />;
}

/** A photo is shown as it is kept, and any other sample as the network sees it. */
export function Thumbnail({ sample, label }: { sample: Sample; label?: string }): JSX.Element {
  const isDrawn = useStore(project, ({ kind }) => kind === 'drawings');
  return sample.photo && !isDrawn ? (
    <FileView file={sample.photo.file} label={label} />
  ) : (
    <SeenSample sample={sample} label={label} />
  );
}

/** Shows a page of items at a time. `children` draws one, given its place. The page follows `shownAt` when that changes. */
export function Gallery<Item>({
  items,
  pageSize = PAGE_SIZE,
  shownAt,
  children,
}: {
  items: Item[];
  pageSize?: number;
  shownAt?: number;
  children: (item: Item, at: number) => ComponentChildren;
}): JSX.Element {
  const [wanted, setPage] = useState(0);
  useLayoutEffect(() => void (shownAt !== undefined && setPage(Math.floor(shownAt / pageSize))), [shownAt]);
  const pages = Math.ceil(items.length / pageSize);
  const page = Math.max(Math.min(wanted, pages - 1), 0);
  const first = page * pageSize;
  return (
    <>
      <ul class="gallery">
        {items.slice(first, first + pageSize).map((item, at) => (
          <li key={at}>{children(item, first + at)}</li>
        ))}
      </ul>
      {pages > 1 && (
        <div class="row pager">
          <Button class="quiet" repeats disabled={page === 0} action={() => setPage(page - 1)}>
            Previous
          </Button>
          <span class="note">
            Page {page + 1} of {pages}
          </span>
          <Button class="quiet" repeats disabled={page === pages - 1} action={() => setPage(page + 1)}>
            Next
          </Button>
        </div>
      )}
    </>
  );
}
