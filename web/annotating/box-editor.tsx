// Draws, moves, resizes, relabels and deletes the boxes of a photo.
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { useClassLooks } from '../components/class-looks.js';
import { Button, optionsOf, Segments, Select } from '../components/fields.js';
import { BoxMarks } from '../components/marks.js';
import { counted } from '../components/wording.js';
import { project } from '../project/current.js';
import type { Box } from '../project/project.js';
import { chosenClass, selection } from '../samples/selection.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { boxAt, contains, dragged, type Handle, handleAt, spanning } from './boxes.js';
import { classOfKey, type EditorProps, HELP_ID } from './editor.js';
import { type Gesture, Stage, type Tool } from './stage.js';
import type { Point } from './view.js';

const MODES = { boxes: 'Boxes', pan: 'Pan' };
const NONE = -1;
const MIDDLE: Handle = [0.5, 0.5];
const CORNER: Handle = [1, 1];

export function BoxEditor({ photo, annotation, isProposed, onChange }: EditorProps): JSX.Element {
  const [classes, looks] = [useStore(project, (state) => state.classes), useClassLooks()];
  const [mode, setMode] = useState<keyof typeof MODES>('boxes');
  const [place, select] = useState(NONE);
  const [draft, setDraft] = useState<Box[] | null>(null);
  useLayoutEffect(() => select(NONE), [photo.id]);
  const boxes = annotation?.boxes ?? [];
  const selected: Box | undefined = boxes[place];

  /** A photo without its last box is one to annotate again, and not one that shows nothing. */
  function commit(what: string, next: Box[], chosen: number): void {
    onChange(what, next.length > 0 ? { boxes: next } : null);
    select(chosen);
  }
  const remove = () => commit('deleting a box', boxes.toSpliced(place, 1), NONE);
  const relabel = (classId: number) => commit('relabelling a box', boxes.with(place, { ...selected!, classId }), place);

  /** `shape` gives the boxes for the pointer's place, or null while the drag is still a click. */
  function drag(what: string, chosen: number, shape: (point: Point) => Box[] | null, onClick: () => void): Gesture {
    let next: Box[] | null = null;
    return {
      move: (point) => setDraft((next = shape(point))),
      cancel: () => setDraft(null),
      end() {
        setDraft(null);
        if (next) commit(what, next, chosen);
        else onClick();
      },
    };
  }

  function begin(start: Point, reach: number): Gesture | undefined {
    if (mode === 'pan') return undefined;
    const under = boxAt(boxes, start, reach / 2);
    const pick = () => select(under === place ? NONE : under);
    if (selected && contains(selected, start, reach)) {
      const handle = handleAt(selected, start, reach);
      let hasMoved = false;
      function shapeSelected([x, y]: Point): Box[] | null {
        const step: Point = [x - start[0], y - start[1]];
        // A finger never taps quite still.
        hasMoved ||= Math.hypot(...step) >= reach / 3;
        return hasMoved ? boxes.with(place, dragged(selected!, handle, step, photo)) : null;
      }
      return drag('changing a box', place, shapeSelected, pick);
    }
    const classId = chosenClass()?.id;
    if (classId === undefined) return void tell('Add a class first.');
    function shape(point: Point): Box[] | null {
      const box = spanning(classId!, start, point);
      return Math.min(box.width, box.height) < reach / 2 ? null : [...boxes, box];
    }
    return drag('drawing a box', boxes.length, shape, pick);
  }

  function press({ key, shiftKey, repeat }: KeyboardEvent, step: Point | undefined): boolean {
    const named = classOfKey(key);
    if (named && selected) relabel(named.id);
    else if (named) selection.set({ classId: named.id });
    else if (key.toLowerCase() === 'n' && boxes.length > 0) select((place + 1) % boxes.length);
    else if (!selected) return false;
    else if (key === 'Delete' || key === 'Backspace') remove();
    else if (key === 'Escape') select(NONE);
    else if (!step) return false;
    else
      onChange(
        'changing a box',
        { boxes: boxes.with(place, dragged(selected, shiftKey ? CORNER : MIDDLE, step, photo)) },
        repeat,
      );
    return true;
  }

  const tool: Tool = { begin, press };
  const marks = (draft ?? boxes).map((box, at) => ({
    box,
    label: looks.nameOf(box.classId),
    isProposed,
    isSelected: at === place,
  }));
  const describe = ({ x, y, width, height }: Box): string => {
    const [left, top, across, down] = [x, y, width, height].map(Math.round);
    return `${across} × ${down} at ${left}, ${top}`;
  };
  return (
    <>
      <Stage
        photo={photo}
        tool={tool}
        helpId={HELP_ID}
        controls={<Segments label="Tool" value={mode} options={optionsOf(MODES)} onChange={setMode} />}
      >
        <BoxMarks marks={marks} photo={photo} />
      </Stage>
      <div class="row fields selected-box">
        <p class="note grow" id="marks" role="status">
          {selected
            ? `Box ${place + 1} of ${boxes.length}: ${looks.nameOf(selected.classId)}, ${describe(selected)}`
            : counted(boxes.length, 'box', 'boxes')}
        </p>
        {selected && (
          <>
            <Select
              label="Class of the box"
              value={selected.classId}
              options={classes.map(({ id, name }) => [id, name] as const)}
              onChange={relabel}
            />
            <Button action={remove}>Delete the box</Button>
          </>
        )}
      </div>
      <details class="note">
        <summary>Drag to draw a box of the chosen class. Tap a box to move, resize or relabel it.</summary>
        <p id={HELP_ID}>
          Pinch, or hold Ctrl and scroll, to zoom. With the keyboard: the arrows move the cursor, and draw while Shift
          is held or between two presses of Space. Enter or N picks a box. Then the arrows move it, Shift and the arrows
          resize it, 1 to 9 relabel it, Delete deletes it, and Escape lets go of it. Alt makes small steps. Plus, minus
          and 0 zoom. Page Up and Page Down change the photo.
        </p>
      </details>
    </>
  );
}
