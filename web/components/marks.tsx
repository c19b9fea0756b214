// Boxes and regions, drawn over a photo. Each fills the element that it is in, which has the photo's proportions.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Box } from '../project/project.js';
import { IGNORED, type Regions, type Size } from '../samples/masks.js';
import { placeLabels, type Rectangle } from './box-labels.js';
import { type ClassLooks, cssColour, useClassLooks } from './class-looks.js';
import { useElementSize } from './hooks.js';

const LABEL = { font: '600 12px system-ui, sans-serif', height: 17, padding: 4 };
const FILL_OPACITY = 120;
const IGNORED_COLOUR = [128, 128, 128];

export interface BoxMark {
  box: Box;
  label?: string;
  /** What a model proposes is dashed. */
  isProposed?: boolean;
  isFaint?: boolean;
  isSelected?: boolean;
}

let ruler: OffscreenCanvasRenderingContext2D | undefined;

function labelSize(text = ''): Size {
  ruler ??= Object.assign(new OffscreenCanvas(1, 1).getContext('2d')!, { font: LABEL.font });
  return text
    ? { width: ruler.measureText(text).width + 2 * LABEL.padding, height: LABEL.height }
    : { width: 0, height: 0 };
}

function Handles({ x, y, width, height }: Rectangle): JSX.Element {
  const places = [0, 0.5, 1].flatMap((across) => [0, 0.5, 1].map((down) => [across, down])).toSpliced(4, 1);
  return (
    <>
      {places.map(([across, down], at) => (
        <circle key={at} cx={x + across * width} cy={y + down * height} r={4.5} />
      ))}
    </>
  );
}

/** `photo` is the size that the boxes are measured in. Earlier marks get the better places for their labels. */
export function BoxMarks({ marks, photo }: { marks: BoxMark[]; photo: Size }): JSX.Element {
  const [frame, shown] = useElementSize();
  const looks = useClassLooks();
  const scale = shown.width / photo.width;
  const outlines = marks.map(({ box }) => ({
    x: box.x * scale,
    y: box.y * scale,
    width: box.width * scale,
    height: box.height * scale,
  }));
  const places = placeLabels(
    marks.flatMap(({ label }, at) => (label ? { box: outlines[at], label: labelSize(label) } : [])),
    shown,
  );
  const labelled = marks.filter(({ label }) => label);
  const colourOf = ({ box }: BoxMark): string => cssColour(looks.colourOf(box.classId));
  return (
    <div class="marks" ref={frame}>
      <svg aria-hidden="true">
        {marks.map((mark, at) => (
          <g key={at} class={mark.isProposed ? 'box proposed' : mark.isFaint ? 'box faint' : 'box'}>
            <rect class="shade" {...outlines[at]} />
            <rect {...outlines[at]} stroke={colourOf(mark)} />
          </g>
        ))}
        {places.map(
          (place, at) =>
            place && (
              <g key={`label ${at}`}>
                <rect {...place} fill={colourOf(labelled[at])} />
                <text x={place.x + LABEL.padding} y={place.y + LABEL.height / 2} style={{ font: LABEL.font }}>
                  {labelled[at].label}
                </text>
              </g>
            ),
        )}
        {marks.map((mark, at) => mark.isSelected && <Handles key={`handles ${at}`} {...outlines[at]} />)}
      </svg>
    </div>
  );
}

/** Paints a part of the regions, by default all, on a canvas of their size. */
export function paintRegions(canvas: HTMLCanvasElement, regions: Regions, looks: ClassLooks, part?: Rectangle): void {
  const { x, y, width, height } = part ?? { x: 0, y: 0, ...regions };
  if (width < 1 || height < 1) return;
  const palette = new Uint8Array(4 * 256);
  regions.classIds.forEach((id, at) => palette.set([...looks.colourOf(id), FILL_OPACITY], 4 * (at + 1)));
  palette.set([...IGNORED_COLOUR, FILL_OPACITY], 4 * IGNORED);
  const image = new ImageData(width, height);
  const [colours, pixels] = [new Uint32Array(palette.buffer), new Uint32Array(image.data.buffer)];
  for (let row = 0; row < height; row++) {
    const start = (y + row) * regions.width + x;
    for (let column = 0; column < width; column++) pixels[row * width + column] = colours[regions.data[start + column]];
  }
  canvas.getContext('2d', { willReadFrequently: true })!.putImageData(image, x, y);
}

export function RegionMarks({ regions }: { regions: Regions }): JSX.Element {
  const [canvas, looks] = [useRef<HTMLCanvasElement>(null), useClassLooks()];
  const colours = regions.classIds.map((id) => looks.colourOf(id)).join();
  useLayoutEffect(() => paintRegions(canvas.current!, regions, looks), [regions, colours]);
  return <canvas class="marks" ref={canvas} width={regions.width} height={regions.height} aria-hidden="true" />;
}

/** A picture with marks on it. `children` are the picture and then the marks. */
export function Scene({
  size,
  label,
  children,
}: {
  size: Size;
  label: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="scene" role="img" aria-label={label} style={{ '--ratio': size.width / size.height }}>
      {children}
    </div>
  );
}
