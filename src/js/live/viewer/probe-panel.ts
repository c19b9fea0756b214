// Lets the viewer choose the probe: a sample of the data, a drawing on it, or an image file.
import type { PictureFrame } from '../remote/packet.js';
import { LARGEST_PROBE_SIDE, type Probe, type WatchCaption } from '../remote/watch-messages.js';
import { byId, paint, setText } from './elements.js';

/** Returns a function that shows a frame's probe. */
export function startProbePanel(send: (probe: Probe) => void): (frame: PictureFrame<WatchCaption>) => void {
  const canvas = byId<HTMLCanvasElement>('probe');
  const context = canvas.getContext('2d', { willReadFrequently: true })!;
  const sampleField = byId<HTMLInputElement>('sample');
  const fileField = byId<HTMLInputElement>('file');
  /** The index of the sample that was asked for, until its picture arrives. */
  let awaited: number | undefined;
  let fileProblem: string | undefined;

  function sendSample(): void {
    if (!sampleField.validity.valid || sampleField.value === '') return;
    awaited = sampleField.valueAsNumber;
    fileProblem = undefined;
    send({ type: 'sample', index: awaited });
  }

  function sendCanvas(): void {
    const [width, height] = [canvas.width, canvas.height].map((side) => Math.min(side, LARGEST_PROBE_SIDE));
    const scaled = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
    scaled.drawImage(canvas, 0, 0, width, height);
    let bytes = '';
    for (const byte of scaled.getImageData(0, 0, width, height).data) bytes += String.fromCharCode(byte);
    awaited = fileProblem = undefined;
    send({ type: 'pixels', width, height, rgba: btoa(bytes) });
  }

  function draw({ type, buttons, offsetX, offsetY }: PointerEvent): void {
    if (buttons !== 1) return;
    const scale = canvas.width / canvas.clientWidth;
    if (type === 'pointerdown') context.beginPath();
    Object.assign(context, { strokeStyle: '#fff', lineWidth: canvas.width / 10, lineCap: 'round', lineJoin: 'round' });
    context.lineTo(offsetX * scale, offsetY * scale);
    context.stroke();
    sendCanvas();
  }

  const clear = (): void => context.fillRect(0, 0, canvas.width, canvas.height);

  async function openFile(file: File): Promise<void> {
    try {
      const image = await createImageBitmap(file);
      clear();
      context.drawImage(image, 0, 0, canvas.width, canvas.height);
      image.close();
      sendCanvas();
    } catch {
      setText(byId('problem'), (fileProblem = `${file.name} is no image that this browser can read.`));
    }
  }

  sampleField.addEventListener('input', sendSample);
  canvas.addEventListener('pointerdown', draw);
  canvas.addEventListener('pointermove', draw);
  byId('clear').addEventListener('click', () => {
    clear();
    sendCanvas();
  });
  byId('open').addEventListener('click', () => fileField.click());
  fileField.addEventListener('change', () => {
    if (fileField.files?.[0]) void openFile(fileField.files[0]);
    fileField.value = '';
  });
  sendSample();

  return ({ caption: { sample, samples, problem }, pictures }) => {
    if (sample && sample.index === awaited) {
      awaited = undefined;
      sampleField.max = String(samples - 1);
      if (sample.picture !== undefined) paint(canvas, pictures[sample.picture]);
    }
    setText(byId('truth'), sample?.label === undefined ? '' : `Labelled ${sample.label}`);
    setText(byId('problem'), fileProblem ?? problem ?? '');
  };
}
