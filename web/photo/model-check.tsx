// Tells whether a model runs on this device, and how fast.
import type { BackendChoice, Obstacle } from 'convlet';
import type { JSX } from 'preact';
import { Button, FileButton, optionsOf, TextField } from '../components/fields.js';
import { Facts, Panel } from '../components/panel.js';
import { BACKEND_NAMES, byteSize, counted, milliseconds, shapeText } from '../components/wording.js';
import { messageOf } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { cancelCheck, checkAtSize, checkModel, modelCheck, type Check } from './checking.js';

const VERDICTS: Record<NonNullable<Check['verdict']>, string> = {
  runs: 'Yes',
  fails: 'No',
  failsAtThisSize: 'Not at this input size. Enter the size that it was made for',
  unknown: 'Not known. It fails on blank inputs, but may run on real ones',
  cancelled: 'Not known. The check was cancelled',
};

/** A line for each reason, with all the operators that share it. */
function obstacleLines(obstacles: Obstacle[]): string[] {
  const byReason = new Map<string, Map<string, number>>();
  for (const { operator, reason } of obstacles) {
    const nodes = byReason.get(reason) ?? new Map<string, number>();
    if (operator) nodes.set(operator, (nodes.get(operator) ?? 0) + 1);
    byReason.set(reason, nodes);
  }
  return [...byReason].map(([reason, nodes]) => {
    const names = [...nodes].map(([operator, count]) =>
      count > 1 ? `${operator} (${counted(count, 'node')})` : operator,
    );
    return (names.length > 0 ? `${names.join(', ')}: ` : '') + messageOf(reason);
  });
}

function timingFacts({ milliseconds: times, isPredicted, reason }: BackendChoice): Record<string, string> {
  const rows = optionsOf(BACKEND_NAMES).map(([backend, title]) => {
    const ms = times[backend];
    const figure = ms === null ? 'Not timed' : milliseconds(ms);
    return [
      `One run on ${title}`,
      isPredicted[backend] ? `Not run. A short probe suggests ${figure}` : figure,
    ] as const;
  });
  return { ...Object.fromEntries(rows), Choice: messageOf(reason) };
}

function factsOf({ name, verdict, reason, obstacles, inspection, shapes, timings }: Check): Record<string, string> {
  const why = [...obstacleLines(obstacles), reason].filter(Boolean).join('\n');
  const inputs = inspection?.inputs.map(({ name, shape }) =>
    shapeText(Object.hasOwn(shapes, name) ? shapes[name] : shape),
  );
  return {
    File: name,
    'Runs here': verdict ? VERDICTS[verdict] : 'Checking…',
    ...(why && { 'Why not': why }),
    ...(inspection && { Input: inputs!.join('; '), Weights: byteSize(inspection.weightBytes) }),
    ...(timings && timingFacts(timings)),
  };
}

export function ModelCheck(): JSX.Element {
  const { check } = useStore(modelCheck);
  return (
    <Panel
      id="model-check"
      title="Does my model run here?"
      note="It is run on blank inputs, and timed on each back end."
    >
      <div class="columns">
        <div class="stack">
          <div class="drop">
            <p>Drop an ONNX, TFLite or TF.js model, with all of its files</p>
            <FileButton label="Choose a model" multiple onFiles={checkModel} />
          </div>
          {check?.freeInputs.map((input) => (
            <TextField
              key={input.name}
              label={check.freeInputs.length > 1 ? `Input size of ${input.name}` : 'Input size'}
              value={shapeText(check.shapes[input.name])}
              onChange={(text) => checkAtSize(input, text)}
            />
          ))}
          {check?.verdict === null && (
            <div class="row">
              <progress class="grow" aria-label="Checking the model" />
              <Button action={cancelCheck}>Stop the check</Button>
            </div>
          )}
        </div>
        <div aria-live="polite">{check && <Facts facts={factsOf(check)} />}</div>
      </div>
    </Panel>
  );
}
