// Paints and erases the regions of a photo.
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Rectangle } from '../components/box-labels.js';
import { useClassLooks } from '../components/class-looks.js';
import { optionsOf, Segments } from '../components/fields.js';
import { paintRegions } from '../components/marks.js';
import { project } from '../project/current.js';
import { readRegions, type Regions, toMask } from '../samples/masks.js';
import { classesIn, classIdsOf } from '../samples/samples.js';
import { chosenClass, selection } from '../samples/selection.js';
import { showError, tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { classOfKey, type EditorProps, HELP_ID } from './editor.js';
import { paintInside, paintStroke } from './painting.js';
import { type Gesture, Stage } from './stage.js';
import { clamp, type Point } from './view.js';

const MODES = { paint: 'Paint', outline: 'Outline', erase: 'Erase', pan: 'Pan' };
const STEPS = { paint: 'painting', outline: 'an outline', erase: 'erasing' };
/** The brush's radius is this many steps of √2 above a 512th of the photo's longer side. */
const BRUSH = { least: 0, usual: 7, most: 12 };

export function MaskEditor({ photo, annotation, isProposed, onChange }: EditorProps): JSX.Element {
  const [classes, looks] = [useStore(project, (state) => state.classes), useClassLooks()];
  const [mode, setMode] = useState<keyof typeof MODES>('paint');
  const [brush, setBrush] = useState(BRUSH.usual);
  const canvas = useRef<HTMLCanvasElement>(null);
  /** The pixels on the canvas, which strokes change in place, and what they are of. Null while they are being read. */
  const sheet = useRef<{ regions: Regions; of: unknown[] } | null>(null);
  const classIds = classIdsOf({ classes });
  const sourceOf = (file?: Blob): unknown[] => [photo.id, file, classIds.join()];
  const source = sourceOf(annotation?.mask?.file);
  const radius = Math.max((Math.max(photo.width, photo.height) / 512) * Math.SQRT2 ** brush, 0.75);

  useLayoutEffect(() => {
    if (sheet.current?.of.every((part, at) => part === source[at])) return;
    let isCurrent = true;
    sheet.current = null;
    canvas.current!.getContext('2d', { willReadFrequently: true })!.clearRect(0, 0, photo.width, photo.height);
    readRegions(annotation?.mask, photo, classIds).then((regions) => {
      if (!isCurrent) return;
      sheet.current = { regions, of: source };
      paintRegions(canvas.current!, regions, looks);
    }, showError);
    return () => void (isCurrent = false);
  }, source);

  function begin(start: Point, reach: number): Gesture | undefined {
    if (mode === 'pan' || !sheet.current) return undefined;
    const value = mode === 'erase' ? 0 : classIds.indexOf(chosenClass()?.id ?? NaN) + 1;
    if (value === 0 && mode !== 'erase') return void tell('Add a class first.');
    const { regions } = sheet.current;
    const [before, points] = [regions.data.slice(), [start]];
    const isShown = (): boolean => canvas.current !== null && sheet.current?.regions === regions;
    const redraw = (part?: Rectangle) => isShown() && paintRegions(canvas.current!, regions, looks, part);
    const width = mode === 'outline' ? Math.max(reach / 6, 0.75) : radius;
    function move(point: Point): void {
      redraw(paintStroke(regions, points.at(-1)!, point, width, value));
      points.push(point);
    }
    function cancel(): void {
      regions.data.set(before);
      redraw();
    }
    function end(): void {
      if (mode === 'outline') {
        regions.data.set(before);
        paintInside(regions, points, value);
        redraw();
      }
      if (regions.data.every((pixel, at) => pixel === before[at])) return;
      const mask = toMask(regions);
      // A photo without its last region is one to annotate again, and not one that shows nothing.
      const next = mask.classIds.length > 0 ? { mask } : null;
      sheet.current = next && isShown() ? { regions, of: sourceOf(mask.file) } : null;
      onChange(STEPS[mode as keyof typeof STEPS], next);
    }
    move(start);
    return { move, end, cancel };
  }

  function press({ key }: KeyboardEvent): boolean {
    const [named, keyed] = [
      classOfKey(key),
      optionsOf(MODES).find(([name]) => name !== 'pan' && name[0] === key.toLowerCase()),
    ];
    if (named) selection.set({ classId: named.id });
    else if (keyed) setMode(keyed[0]);
    else if (key === '[' || key === ']') setBrush(clamp(brush + (key === '[' ? -1 : 1), BRUSH.least, BRUSH.most));
    else return false;
    return true;
  }

  const hasBrush = mode === 'paint' || mode === 'erase';
  const controls = (
    <>
      <Segments label="Tool" value={mode} options={optionsOf(MODES)} onChange={setMode} />
      <label class="field">
        <span>Brush size</span>
        <input
          type="range"
          min={BRUSH.least}
          max={BRUSH.most}
          value={brush}
          disabled={!hasBrush}
          onInput={(event) => setBrush(event.currentTarget.valueAsNumber)}
        />
      </label>
    </>
  );
  const painted = annotation ? classesIn(annotation).map((id) => looks.nameOf(id)) : [];
  return (
    <>
      <Stage
        photo={photo}
        tool={{ begin, press, radius: hasBrush ? radius : undefined }}
        helpId={HELP_ID}
        controls={controls}
      >
        <canvas
          class={isProposed ? 'marks proposed' : 'marks'}
          ref={canvas}
          width={photo.width}
          height={photo.height}
          aria-hidden="true"
        />
      </Stage>
      <p class="note" id="marks" role="status">
        {painted.length > 0 ? `Painted: ${painted.join(', ')}` : 'Nothing is painted'}
      </p>
      <details class="note">
        <summary>Paint with the chosen class, or draw an outline, which fills itself.</summary>
        <p id={HELP_ID}>
          Pinch, or hold Ctrl and scroll, to zoom. With the keyboard: the arrows move the cursor, and draw while Shift
          is held or between two presses of Space. Alt makes small steps. P, O and E choose the tool, 1 to 9 the class,
          and the square brackets the size of the brush. Plus, minus and 0 zoom. Page Up and Page Down change the photo.
        </p>
      </details>
    </>
  );
}
