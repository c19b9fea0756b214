// The channel's two knobs and its measures.
import type { FrameViewer } from '../channel/viewer.js';
import { byId, element, setText } from './elements.js';

const UPDATE_MS = 500;
const ROWS = {
  fps: 'Frames a second',
  presentationDelayMs: 'Presentation, ms',
  reactionDelayMs: 'Reaction, ms',
  makeMs: 'Make, ms',
  encodeMs: 'Encode, ms',
  sendMs: 'Send, ms',
} as const;

type Viewer = Pick<FrameViewer<unknown, unknown, unknown>, 'pacing' | 'setKnob' | 'measures' | 'resetMeasures'>;

export function startPacingPanel(viewer: Viewer): void {
  for (const knob of ['maxFps', 'maxBufferedFrames'] as const) {
    const field = byId<HTMLInputElement>(knob);
    field.valueAsNumber = viewer.pacing[knob];
    field.addEventListener('change', () => {
      if (field.reportValidity()) viewer.setKnob(knob, field.valueAsNumber);
    });
  }

  function update(): void {
    const measures = viewer.measures();
    const rows = Object.entries(ROWS).map(([key, title]) => {
      const spread = measures[key as keyof typeof ROWS];
      const cells = [spread?.mean, spread?.min, spread?.max].map((value) => element('td', value?.toFixed(1) ?? '–'));
      return element('tr', Object.assign(element('th', title), { scope: 'row' }), ...cells);
    });
    byId('measures').replaceChildren(...rows);
    const { framesSent, framesShown, framesSkipped } = measures;
    setText(byId('counts'), `Frames: ${framesSent} sent, ${framesShown} shown, ${framesSkipped} skipped`);
  }
  byId('reset').addEventListener('click', () => {
    viewer.resetMeasures();
    update();
  });
  update();
  setInterval(update, UPDATE_MS);
}
