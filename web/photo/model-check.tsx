// Tells whether a dropped ONNX file runs on this device, and how fast.
import { inspect, load, type BackendName, type Inspection } from 'convlet';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { DropZone, FileButton } from '../components/fields.js';
import { Facts, Panel } from '../components/panel.js';
import { BACKEND_NAMES, byteSize, milliseconds, shapeText } from '../components/wording.js';

const FREE_SIZE = 224;
const NAMED_OBSTACLES = 5;

/** A free batch is 1, and other free sizes are those of a usual image. */
const shapesFor = ({ inputs }: Inspection): Record<string, number[]> =>
  Object.fromEntries(
    inputs.map(({ name, shape }) => [name, shape.map((size, axis) => size ?? (axis ? FREE_SIZE : 1))]),
  );

async function timings(files: File[], inputShapes: Record<string, number[]>): Promise<Record<string, string>> {
  const model = await load(files);
  try {
    const choice = await model.benchmark({ mode: 'inference', inputShapes });
    const times = Object.entries(choice.milliseconds).map(([backend, ms]) => [
      `One run on ${BACKEND_NAMES[backend as BackendName]}`,
      ms === null ? 'Not timed' : milliseconds(ms),
    ]);
    return { ...(Object.fromEntries(times) as Record<string, string>), Choice: choice.reason };
  } finally {
    await model.dispose();
  }
}

export function ModelCheck(): JSX.Element {
  const [facts, setFacts] = useState<Record<string, string> | null>(null);
  const [isBusy, setBusy] = useState(false);

  async function check(files: File[]): Promise<void> {
    setFacts(null);
    setBusy(true);
    try {
      const inspection = await inspect(files);
      const inputShapes = shapesFor(inspection);
      const obstacles = inspection.unsupported.slice(0, NAMED_OBSTACLES).map(({ reason }) => reason);
      const known = {
        File: files[0].name,
        'Runs here': inspection.supported ? 'Yes' : `No. ${obstacles.join(' ')}`,
        Input: Object.values(inputShapes).map(shapeText).join('; '),
        Weights: byteSize(inspection.weightBytes),
      };
      setFacts(known);
      if (inspection.supported) setFacts({ ...known, ...(await timings(files, inputShapes)) });
    } finally {
      setBusy(false);
    }
  }

  return (
    <Panel id="model-check" title="Does my model run here?">
      <DropZone onFiles={check}>
        <p>Drop an ONNX file</p>
        <FileButton label="Choose an ONNX file" multiple disabled={isBusy} onFiles={check} />
      </DropZone>
      <div aria-live="polite">{facts && <Facts facts={facts} />}</div>
      {isBusy && <progress aria-label="Checking the model" />}
    </Panel>
  );
}
