// The page's few icons, as outlines on a square of 24.
import type { JSX } from 'preact';

const PATHS = {
  undo: 'M9 5 4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3',
  redo: 'm15 5 5 5-5 5M20 10H10a5 5 0 0 0 0 10h3',
  previous: 'm15 5-7 7 7 7',
  next: 'm9 5 7 7-7 7',
  zoomIn: 'M5 12h14M12 5v14',
  zoomOut: 'M5 12h14',
  drawings: 'M3 18c3-9 5-13 7-12s-3 11 0 12 4-7 6-7 0 6 5 5',
  photos: 'M3 5h18v14H3zM3 16l5-5 4 4 3-3 6 6M16 8.5v.5',
  objects: 'M3 4h11v10H3zM10 10h11v10H10z',
  regions: 'M4 12c0-5 4-8 8-8s3 4 6 5 3 5 1 8-6 3-9 3-6-3-6-8zM7 16l7-9M11 18l6-7',
};

export function Icon({ name }: { name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="outline" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
