// Shows a photo, zooms and pans it, and hands what a mouse, a finger or the keyboard does on it to a tool.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../components/fields.js';
import { useElementSize } from '../components/hooks.js';
import { Icon } from '../components/icons.js';
import { FileView } from '../components/pictures.js';
import { percent } from '../components/wording.js';
import type { Photo } from '../project/project.js';
import { type Point, Projection, type View, WHOLE_PHOTO, within } from './view.js';

const ZOOM_STEP = 1.5;
/** In pixels of the stage: how far an arrow key moves, without Alt and with it, and how near a pointer must come. */
const KEY_STEPS = { usual: 12, fine: 1 };
const REACHES = { mouse: 8, finger: 20 };
const ARROWS: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS: Record<string, number> = { '+': ZOOM_STEP, '=': ZOOM_STEP, '-': 1 / ZOOM_STEP, '0': 0 };

/** A drag, from the press to the release. Points are in the photo's pixels, and within it. */
export interface Gesture {
  move(point: Point): void;
  end(): void;
  cancel(): void;
}

export interface Tool {
  /** `reach` is how near counts as on something. Without a gesture, the drag pans the photo. */
  begin(point: Point, reach: number): Gesture | undefined;
  /** Gets a key first, and tells whether it was used. For an arrow, `step` is how far it points. */
  press?(event: KeyboardEvent, step: Point | undefined): boolean;
  /** The radius of a brush. */
  radius?: number;
}

interface Props {
  photo: Photo;
  tool: Tool;
  /** Says how the tool is used. */
  helpId?: string;
  /** Beside the buttons that zoom. */
  controls?: ComponentChildren;
  children?: ComponentChildren;
}

export function Stage({ photo, tool, helpId, controls, children }: Props): JSX.Element {
  const [element, size] = useElementSize();
  const [view, setView] = useState<View>(WHOLE_PHOTO);
  const [cursor, setCursor] = useState<Point>([photo.width / 2, photo.height / 2]);
  const [usesKeys, setUsesKeys] = useState(false);
  // Events can come faster than renders, so what they build on is kept here.
  const now = useRef({
    view,
    cursor,
    pointers: new Map<number, Point>(),
    gesture: undefined as (Gesture & { by: 'pointer' | 'shift' | 'space' }) | undefined,
  }).current;
  const project = () => new Projection(now.view, photo, size);
  const show = (next: View) => setView((now.view = new Projection(next, photo, size).view));
  const point = (next: Point) => setCursor((now.cursor = within(next, photo)));

  function begin(by: NonNullable<typeof now.gesture>['by'], reach: number): void {
    const gesture = tool.begin(now.cursor, reach / project().scale);
    now.gesture = gesture && { ...gesture, by };
  }
  function finish(how: 'end' | 'cancel'): void {
    const { gesture } = now;
    now.gesture = undefined;
    gesture?.[how]();
  }
  useLayoutEffect(() => {
    show(WHOLE_PHOTO);
    point([photo.width / 2, photo.height / 2]);
    return () => finish('cancel');
  }, [photo.id]);

  function onStage({ clientX, clientY }: MouseEvent): Point {
    const { left, top } = element.current!.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
  function zoom(factor: number, at: Point = [size.width / 2, size.height / 2]): void {
    show(factor === 0 ? WHOLE_PHOTO : project().moved(project().toPhoto(at), at, factor));
  }

  function onPointerDown(event: PointerEvent): void {
    if (event.button > 1) return;
    element.current!.setPointerCapture(event.pointerId);
    now.pointers.set(event.pointerId, onStage(event));
    setUsesKeys(false);
    // A second finger turns what the first began into a pinch.
    finish('cancel');
    point(project().toPhoto(onStage(event)));
    if (now.pointers.size === 1 && event.button === 0)
      begin('pointer', event.pointerType === 'touch' ? REACHES.finger : REACHES.mouse);
  }
  function onPointerMove(event: PointerEvent): void {
    const [from, to] = [now.pointers.get(event.pointerId), onStage(event)];
    if (now.gesture && now.gesture.by !== 'pointer') return;
    if (from) now.pointers.set(event.pointerId, to);
    if (!from || now.gesture) {
      point(project().toPhoto(to));
      return now.gesture?.move(now.cursor);
    }
    const other = [...now.pointers].find(([id]) => id !== event.pointerId)?.[1];
    const distanceTo = ([x, y]: Point): number => (other ? Math.hypot(x - other[0], y - other[1]) || 1 : 1);
    show(project().moved(project().toPhoto(from), to, distanceTo(to) / distanceTo(from)));
  }
  function onPointerEnd({ pointerId, type }: PointerEvent): void {
    if (now.pointers.delete(pointerId)) finish(type === 'pointerup' ? 'end' : 'cancel');
  }
  /** Without Ctrl, which a pinch on a touchpad also sends, the wheel scrolls the page until the photo is zoomed. */
  function onWheel(event: WheelEvent): void {
    const isZooming = event.ctrlKey || event.metaKey;
    if (!isZooming && now.view.zoom === 1) return;
    event.preventDefault();
    const [x, y] = onStage(event);
    if (isZooming) zoom(ZOOM_STEP ** -Math.max(Math.min(event.deltaY / 40, 1), -1), [x, y]);
    else show(project().moved(project().toPhoto([x, y]), [x - event.deltaX, y - event.deltaY]));
  }

  function takeKey(event: KeyboardEvent): boolean {
    const { key, shiftKey, altKey } = event;
    const length = (altKey ? KEY_STEPS.fine : KEY_STEPS.usual) / project().scale;
    const step = Object.hasOwn(ARROWS, key) ? (ARROWS[key].map((sign) => sign * length) as Point) : undefined;
    if (!now.gesture && tool.press?.(event, step)) return true;
    if (step) {
      if (shiftKey && !now.gesture) begin('shift', 1);
      point([now.cursor[0] + step[0], now.cursor[1] + step[1]]);
      now.gesture?.move(now.cursor);
      show(project().showing(now.cursor));
    } else if (key === ' ' || key === 'Enter') {
      const wasDrawing = now.gesture !== undefined;
      if (!wasDrawing) begin('space', 1);
      if (wasDrawing || key === 'Enter') finish('end');
    } else if (key === 'Escape' && now.gesture) {
      finish('cancel');
    } else if (Object.hasOwn(ZOOM_KEYS, key)) {
      zoom(ZOOM_KEYS[key], project().toStage(now.cursor));
    } else {
      return false;
    }
    return true;
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey) return finish('end');
    if (!takeKey(event)) return;
    event.preventDefault();
    setUsesKeys(true);
  }

  const projection = new Projection(view, photo, size);
  const [[left, top], [x, y]] = [projection.toStage([0, 0]), projection.toStage(cursor)];
  const { scale } = projection;
  const diameter = tool.radius ? `${2 * tool.radius * scale}px` : undefined;
  return (
    <>
      <div class="row stage-controls">
        {controls}
        <div class="row zoom">
          <Button
            class="square"
            aria-label="Zoom out"
            repeats
            disabled={projection.view.zoom === 1}
            action={() => zoom(1 / ZOOM_STEP)}
          >
            <Icon name="zoomOut" />
          </Button>
          <Button class="quiet" title="Show the whole photo" action={() => zoom(0)}>
            {percent(projection.view.zoom)}
          </Button>
          <Button class="square" aria-label="Zoom in" repeats action={() => zoom(ZOOM_STEP)}>
            <Icon name="zoomIn" />
          </Button>
        </div>
      </div>
      <div
        class={usesKeys ? 'stage uses-keys' : 'stage'}
        ref={element}
        role="application"
        aria-label={`Photo to annotate: ${photo.name}`}
        aria-describedby={helpId}
        tabIndex={0}
        style={{ '--ratio': photo.width / photo.height }}
        {...{ onPointerDown, onPointerMove, onWheel, onKeyDown }}
        onPointerUp={onPointerEnd}
        onPointerCancel={onPointerEnd}
        onKeyUp={({ key }) => key === 'Shift' && now.gesture?.by === 'shift' && finish('end')}
        onBlur={() => now.gesture?.by !== 'pointer' && finish('end')}
      >
        <div
          class="sheet"
          style={{
            left: `${left}px`,
            top: `${top}px`,
            width: `${photo.width * scale}px`,
            height: `${photo.height * scale}px`,
          }}
        >
          <FileView file={photo.file} />
          {children}
        </div>
        <span
          class={diameter ? 'cursor brush' : 'cursor'}
          style={{ left: `${x}px`, top: `${y}px`, width: diameter, height: diameter }}
        />
      </div>
    </>
  );
}
