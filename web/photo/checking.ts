// Finds out whether a model runs on this device, by running it. Only the latest check is ever shown.
import { inspect, load, type BackendChoice, type Inspection, type Obstacle } from 'convlet';
import { shapeText } from '../components/wording.js';
import { messageOf } from '../state/notices.js';
import { Store } from '../state/store.js';
import { nameOfModel } from './file-kinds.js';

type Shapes = Record<string, number[]>;
type Input = Inspection['inputs'][number];

const USUAL_SIDE = 224;
const USUAL_CHANNELS = 3;

export interface Check {
  files: File[];
  name: string;
  /** Null until the model has run or failed. */
  verdict: 'runs' | 'fails' | 'failsAtThisSize' | 'unknown' | 'cancelled' | null;
  reason: string;
  /** What the file says without any size being chosen. */
  inspection: Inspection | null;
  /** The inputs whose size the user may choose. */
  freeInputs: Input[];
  shapes: Shapes;
  obstacles: Obstacle[];
  timings: BackendChoice | null;
}

export const modelCheck = new Store<{ check: Check | null }>({ check: null });

let stopper = new AbortController();

/** A free batch is 1, and other free sizes are those of a usual image. */
function usualShape({ shape }: Input): number[] {
  const isChannels = (axis: number): boolean => shape.length === 4 && axis === 1 && (shape[3] === null || shape[3] > 4);
  return shape.map((size, axis) => size ?? (axis === 0 ? 1 : isChannels(axis) ? USUAL_CHANNELS : USUAL_SIDE));
}

/** The text has the whole shape, or a number for each free size after the batch, or one number for an image's sides. */
function shapeFrom(text: string, input: Input): number[] {
  const numbers = text
    .trim()
    .split(/[\s,x×*]+/i)
    .map(Number);
  const { shape } = input;
  const usual = usualShape(input);
  const free = usual.flatMap((size, axis) => (shape[axis] === null && size === USUAL_SIDE ? axis : []));
  if (numbers.every((size) => Number.isSafeInteger(size) && size > 0)) {
    const isWhole =
      numbers.length === shape.length && shape.every((size, axis) => (size ?? numbers[axis]) === numbers[axis]);
    if (isWhole || shape.length === 0) return numbers;
    if (free.length > 0 && (numbers.length === 1 || numbers.length === free.length)) {
      return usual.map((size, axis) => (free.includes(axis) ? (numbers[free.indexOf(axis)] ?? numbers[0]) : size));
    }
  }
  const form = shape.length > 0 ? ` that fit ${shapeText(shape)}, such as ${shapeText(usual)}` : '';
  throw new Error(`Write the input size as whole numbers${form}.`);
}

/** Calls `show` with each thing that it learns. */
async function examine(
  { files, inspection: known, shapes: chosen }: Check,
  signal: AbortSignal,
  show: (changes: Partial<Check>) => void,
): Promise<void> {
  const inspection = known ?? (await inspect(files, { signal }));
  if (!inspection.supported) return show({ inspection, verdict: 'fails', obstacles: inspection.unsupported });
  // An input of no stated rank looks like a single number, but leaves the run open.
  const freeInputs = inspection.inputs.filter(
    ({ shape }) => shape.includes(null, 1) || !(shape.length || inspection.run),
  );
  const usual = inspection.inputs.map((input) => [input.name, usualShape(input)] as const);
  const shapes = { ...Object.fromEntries(usual), ...chosen };
  show({ inspection, freeInputs, shapes });

  const failure = freeInputs.length > 0 ? 'failsAtThisSize' : 'fails';
  const sized = freeInputs.length > 0 ? await inspect(files, { inputShapes: shapes, signal }) : inspection;
  if (!sized.supported) return show({ verdict: failure, obstacles: sized.unsupported });
  const model = await load(files, { signal });
  try {
    show({ verdict: 'runs', timings: await model.benchmark({ mode: 'inference', inputShapes: shapes }) });
  } catch (error) {
    // Where an input's values decide a shape, blank inputs may fail although real ones would not.
    show({ verdict: sized.run ? failure : 'unknown', reason: messageOf(error) });
  } finally {
    await model.dispose();
  }
}

async function run(given: Pick<Check, 'files' | 'inspection' | 'freeInputs' | 'shapes'>): Promise<void> {
  stopper.abort();
  const { signal } = (stopper = new AbortController());
  let check: Check = {
    ...given,
    name: nameOfModel(given.files),
    verdict: null,
    reason: '',
    obstacles: [],
    timings: null,
  };
  function show(changes: Partial<Check>): void {
    if (!signal.aborted) modelCheck.set({ check: (check = { ...check, ...changes }) });
  }
  show({});
  await examine(check, signal, show).catch((error: unknown) => show({ verdict: 'fails', reason: messageOf(error) }));
}

export const checkModel = (files: File[]): Promise<void> =>
  run({ files, inspection: null, freeInputs: [], shapes: {} });

export async function checkAtSize(input: Input, text: string): Promise<void> {
  const check = modelCheck.value.check!;
  await run({ ...check, shapes: { ...check.shapes, [input.name]: shapeFrom(text, input) } });
}

export function cancelCheck(): void {
  stopper.abort();
  modelCheck.set({ check: { ...modelCheck.value.check!, verdict: 'cancelled' } });
}
