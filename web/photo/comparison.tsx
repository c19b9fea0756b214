// A photo and what a tool made of it, with a divider between the two. Both are zoomed and moved together.
import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';

const MOST_ZOOM = 16;
/** How far an arrow key moves the picture, in widths of the frame. */
const KEY_STEP = 0.1;
const KEY_MOVES: Record<string, Point> = {
  ArrowLeft: { x: KEY_STEP, y: 0 },
  ArrowRight: { x: -KEY_STEP, y: 0 },
  ArrowUp: { x: 0, y: KEY_STEP },
  ArrowDown: { x: 0, y: -KEY_STEP },
};
const MIDDLE = { x: 0.5, y: 0.5 };

/** In shares of the frame's sides. */
interface Point {
  x: number;
  y: number;
}

/** The point is that of the picture's top left corner. */
type View = Point & { zoom: number };

const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);

/** Zooms by `factor`, and brings what was at `from` to `to`, as far as the picture still fills the frame. */
function moved(view: View, from: Point, to: Point, factor = 1): View {
  const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
  const along = (axis: keyof Point) => clamp(to[axis] - ((from[axis] - view[axis]) * zoom) / view.zoom, 1 - zoom, 0);
  return { zoom, x: along('x'), y: along('y') };
}

function useAddress(file: Blob | undefined): string | undefined {
  const address = useMemo(() => file && URL.createObjectURL(file), [file]);
  useEffect(() => () => address && URL.revokeObjectURL(address), [address]);
  return address;
}

interface Props {
  before: Blob;
  after: Blob | undefined;
  /** Where the divider starts, in percent. */
  start: number;
}

export function Comparison({ before, after, start }: Props): JSX.Element {
  const [original, result] = [useAddress(before), useAddress(after)];
  const [split, setSplit] = useState(start);
  const [view, setView] = useState<View>({ zoom: 1, x: 0, y: 0 });
  const [aspect, setAspect] = useState(1.5);
  const frame = useRef<HTMLDivElement>(null);
  const gesture = useRef({ pointers: new Map<number, Point>(), movesDivider: false }).current;

  function pointOf({ clientX, clientY }: MouseEvent): Point {
    const { left, top, width, height } = frame.current!.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (clientY - top) / height };
  }
  function press(event: PointerEvent): void {
    if (event.button !== 0) return;
    frame.current!.setPointerCapture(event.pointerId);
    gesture.pointers.set(event.pointerId, pointOf(event));
    const isOnDivider = (event.target as Element).classList.contains('divider');
    gesture.movesDivider = gesture.pointers.size === 1 && (isOnDivider || view.zoom === 1);
    // A finger may be about to scroll the page, or to be joined by another.
    if (event.pointerType === 'mouse') drag(event);
  }
  function drag(event: PointerEvent): void {
    const [from, to] = [gesture.pointers.get(event.pointerId), pointOf(event)];
    if (!from) return;
    gesture.pointers.set(event.pointerId, to);
    if (gesture.movesDivider) return setSplit(clamp(100 * to.x, 0, 100));
    const pivot = [...gesture.pointers.values()].find((point) => point !== to);
    if (!pivot) return setView((now) => moved(now, from, to));
    const reach = ({ x, y }: Point) => Math.max(Math.hypot((x - pivot.x) * aspect, y - pivot.y), 0.01);
    const midway = ({ x, y }: Point) => ({ x: (x + pivot.x) / 2, y: (y + pivot.y) / 2 });
    setView((now) => moved(now, midway(from), midway(to), reach(to) / reach(from)));
  }
  const release = (event: PointerEvent) => gesture.pointers.delete(event.pointerId);
  /** A pinch on a touchpad comes as a wheel with Ctrl. The plain wheel scrolls the page. */
  function turnWheel(event: WheelEvent): void {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const point = pointOf(event);
    setView((now) => moved(now, point, point, Math.exp(-clamp(event.deltaY, -50, 50) / 100)));
  }
  function pressKey(event: KeyboardEvent): void {
    if (view.zoom === 1 || !Object.hasOwn(KEY_MOVES, event.key)) return;
    event.preventDefault();
    setView((now) => moved(now, { x: 0, y: 0 }, KEY_MOVES[event.key]));
  }

  const picture = {
    decoding: 'async',
    draggable: false,
    style: { transform: `translate(${100 * view.x}%, ${100 * view.y}%) scale(${view.zoom})` },
  } as const;
  return (
    <div class="stack">
      <div
        ref={frame}
        class={view.zoom > 1 ? 'comparison zoomed' : 'comparison'}
        style={{ '--split': `${result ? split : 100}%`, '--aspect': String(aspect) }}
        role="group"
        aria-label="The picture. Once it is enlarged, the arrow keys move it."
        tabIndex={0}
        onPointerDown={press}
        onPointerMove={drag}
        onPointerUp={release}
        onPointerCancel={release}
        onWheel={turnWheel}
        onKeyDown={pressKey}
      >
        <div class="left">
          <img
            class="before"
            src={original}
            alt="The original"
            onLoad={({ currentTarget }) => setAspect(currentTarget.naturalWidth / currentTarget.naturalHeight)}
            {...picture}
          />
        </div>
        {result && (
          <>
            <div class="right">
              <img class="after" src={result} alt="The result" {...picture} />
            </div>
            <div class="divider" />
          </>
        )}
      </div>
      <div class="row fields">
        {result && (
          <label class="field">
            <span>Before and after</span>
            <input type="range" value={split} onInput={(event) => setSplit(event.currentTarget.valueAsNumber)} />
          </label>
        )}
        <label class="field">
          <span>Zoom</span>
          <input
            type="range"
            max={Math.log2(MOST_ZOOM)}
            step={0.25}
            value={Math.log2(view.zoom)}
            aria-valuetext={`${view.zoom.toFixed(1)} times`}
            onInput={(event) =>
              setView(moved(view, MIDDLE, MIDDLE, 2 ** event.currentTarget.valueAsNumber / view.zoom))
            }
          />
        </label>
      </div>
    </div>
  );
}
