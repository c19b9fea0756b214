// A square to draw on with mouse, pen, touch or keyboard. To clear it, give it a new key.
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';

const SIDE = 280;
const PEN = 18;
const KEY_STEP = 14;
const ARROWS: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

type Point = [x: number, y: number];

const onPad = (value: number): number => Math.min(Math.max(value, 0), SIDE);

export function DrawingPad({ label, onDraw }: { label: string; onDraw: (drawing: ImageData) => void }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const pointers = useRef(new Map<number, Point>()).current;
  const [cursor, setCursor] = useState<Point>([SIDE / 2, SIDE / 2]);
  const [isBlank, setBlank] = useState(true);

  function stroke(from: Point, to: Point): void {
    const context = canvas.current!.getContext('2d', { willReadFrequently: true })!;
    Object.assign(context, { lineWidth: PEN, lineCap: 'round' });
    context.beginPath();
    context.moveTo(...from);
    context.lineTo(to[0] + 0.01, to[1]);
    context.stroke();
    setBlank(false);
    onDraw(context.getImageData(0, 0, SIDE, SIDE));
  }

  function follow(event: PointerEvent): void {
    if (event.type === 'pointerdown' && event.button === 0) canvas.current!.setPointerCapture(event.pointerId);
    else if (!pointers.has(event.pointerId)) return;
    const { left, top, width } = canvas.current!.getBoundingClientRect();
    const point = [event.clientX - left, event.clientY - top].map((at) => onPad((at * SIDE) / width)) as Point;
    stroke(pointers.get(event.pointerId) ?? point, point);
    pointers.set(event.pointerId, point);
  }

  function press(event: KeyboardEvent): void {
    if (!Object.hasOwn(ARROWS, event.key)) return;
    event.preventDefault();
    const next = cursor.map((at, axis) => onPad(at + KEY_STEP * ARROWS[event.key][axis])) as Point;
    if (event.shiftKey) stroke(cursor, next);
    setCursor(next);
  }

  const lift = ({ pointerId }: PointerEvent) => pointers.delete(pointerId);
  return (
    <div
      class="pad"
      role="application"
      aria-label={`${label}. Arrow keys move the pen, and draw while Shift is held.`}
      tabIndex={0}
      onKeyDown={press}
    >
      <canvas
        ref={canvas}
        width={SIDE}
        height={SIDE}
        onPointerDown={follow}
        onPointerMove={follow}
        onPointerUp={lift}
        onPointerCancel={lift}
      />
      {isBlank && (
        <span class="hint">
          Draw here<span class="keys">with Shift and the arrows</span>
        </span>
      )}
      <span class="cursor" style={{ left: `${(100 * cursor[0]) / SIDE}%`, top: `${(100 * cursor[1]) / SIDE}%` }} />
    </div>
  );
}
