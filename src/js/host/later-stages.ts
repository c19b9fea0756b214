// The stages after the first, of a run whose shapes or path depend on its data. ../operators/stages.ts says which they are.
import { CPU } from '../devices/table.js';
import type { Engine } from '../engine/engine.js';
import type { Inference, InferenceRequest, InputArray, StageEnd } from '../engine/module.js';
import type { StageResult } from '../engine/operator-library.js';
import { yieldToEventLoop } from '../engine/pauses.js';
import type { ConvletError } from '../errors.js';
import type { BackendName, Tensor } from '../types.js';
import type { Sessions } from './sessions.js';
import { inferenceWorkload, type Workload } from './workloads.js';

// Below this, the CPU is done before a GPU's results would have come back.
const FLOPS_WORTH_A_GPU = 2e7;
const SLICE_MS = 8;

const ends = new WeakMap<Inference, StageEnd>();

export function stageEndOf(inference: Inference): StageEnd {
  if (!ends.has(inference)) ends.set(inference, inference.stageEnd());
  return ends.get(inference)!;
}

export interface StartedRun {
  backend: BackendName;
  request: InferenceRequest;
  first: StageResult;
  runStage: (
    backend: BackendName,
    workload: Workload,
    inference: Inference,
    data: InputArray[],
  ) => Promise<{ tensors: Tensor[] }>;
  /** Called before each later stage. It ends the run by throwing. */
  beforeStage?: () => void;
}

/** Gives what the request wants. For most models that is the first stage's results. */
export async function finishRun(sessions: Sessions, run: StartedRun): Promise<Tensor[]> {
  const { engine, clock } = sessions.environment;
  const { first } = run;
  if (first.blocked.length === 0) return first.tensors;
  let sliceStart = clock();
  return (await engine.operators.load()).finishRun(run.request, first, async (request, data) => {
    if (clock() - sliceStart > SLICE_MS) {
      await yieldToEventLoop();
      sliceStart = clock();
    }
    run.beforeStage?.();
    // During a fit, only the back end of the first stage has the present weights.
    const staysOnGpu =
      run.backend !== CPU && (request.live || sessions.inference(CPU, request).facts().flops > FLOPS_WORTH_A_GPU);
    const backend = staysOnGpu ? run.backend : CPU;
    const inference = sessions.inference(backend, request);
    // Its sizes change with the data, and only its first few are compared with the CPU.
    const key = String([request.stage?.path, request.feeds.map(({ tensor }) => tensor)]);
    const { tensors } = await run.runStage(backend, { ...inferenceWorkload(request), key }, inference, data);
    return { ...stageEndOf(inference), tensors };
  });
}

/** Lowers the later stages for made-up values, and fails on a fault that would be there with any others too. */
export async function checkLaterStages(engine: Engine, blocked: string[], lower: () => void): Promise<void> {
  const library = await engine.operators.load();
  try {
    library.guessing(lower);
  } catch (thrown) {
    const error = engine.explain(thrown) as ConvletError;
    // The blocked nodes' inputs have their real shapes. After them, sizes are made up.
    const hasRealShapes = blocked.some((name) => error.message.startsWith(`Node "${name}" (`));
    const dependsOnSizes = ['SHAPE_MISMATCH', 'INVALID_MODEL', 'INVALID_DATA', 'LIMIT_EXCEEDED'].includes(error.code);
    if (!dependsOnSizes || (hasRealShapes && error.code !== 'INVALID_DATA')) throw error;
  }
}
