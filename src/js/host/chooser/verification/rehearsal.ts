// Runs one job on a device and on a judge, in sessions of their own, until their results agree or the rounds run out.
// The job is compiled as the real one is, so it has the same shapes, fusions and kernels.
import { CPU } from '../../../devices/table.js';
import type {
  Inference,
  InferenceRequest,
  InputArray,
  NetworkFacts,
  SampleSource,
  Session,
  TrainerSettings,
} from '../../../engine/module.js';
import { yieldToEventLoop } from '../../../engine/pauses.js';
import { ConvletError } from '../../../errors.js';
import type { BackendName, Tensor } from '../../../types.js';
import { blankInputs, type Workload } from '../../workloads.js';
import type { Trial } from '../trial.js';
import { type Agreement, compareRounds, type Evidence } from './agreement.js';
import { inferenceEvidence, lossEvidence, STATE_SUBJECTS, stateEvidence, withScores } from './evidence.js';
import { isBlank, type Variation, varyInput } from './inputs.js';

/** The engine's plain loops are no device, since they are too slow for real work. */
export type Judge = BackendName | 'reference';

/** An inference that is about to run. Where it can serve as the device's first round, it runs only once. */
export interface RealJob {
  data: InputArray[];
  run: () => Promise<{ tensors: Tensor[] }>;
}

const ROUNDS = 3;
// Both are somewhat more than one layer's rounding: in float32 with Winograd's method, and in half floats.
const JITTER = 2 ** -17;
const COARSE_JITTER = 2 ** -9;

/** One side of one round. */
interface Run {
  trial: Trial;
  backend: BackendName;
  session: Session;
  facts: NetworkFacts;
  variation: Variation;
  isCoarse: boolean;
}

async function runInference(run: Run, request: InferenceRequest, given: InputArray[]): Promise<Inference> {
  const { trial, backend, session, variation } = run;
  const feeds = request.feeds.filter(({ known }) => !known);
  const data = given.map((values) => values.slice());
  data.forEach((values, index) => varyInput(values, feeds[index], index, variation));
  const inference = trial.own(new trial.sessions.engine.module.Inference(session, request));
  trial.admit(backend, inference.facts());
  await trial.waitFor(backend, () => inference.ready(), true);
  inference.start(data);
  await trial.waitFor(backend, () => inference.poll());
  return inference;
}

function variedBatch(batch: SampleSource, { inputs, optimizer }: TrainerSettings, variation: Variation): SampleSource {
  const { count } = batch;
  return {
    count,
    readInput(index, samples, into) {
      batch.readInput(index, samples, into);
      const { feed } = inputs[index];
      const values = feed.pixels ? into : new Float32Array(into.buffer, into.byteOffset, into.length / 4);
      varyInput(values, feed, index, variation);
    },
    // A model that has learnt its batch has next to no gradient, so in training each sample gets another's targets.
    readTarget: (index, samples, into) =>
      batch.readTarget(index, optimizer ? samples.map((sample) => (sample + 1) % count) : samples, into),
  };
}

async function runStep(run: Run, settings: TrainerSettings, batch: SampleSource): Promise<Evidence[]> {
  const { trial, backend, session, facts, variation, isCoarse } = run;
  // The rate is an input of the step. At 1, the update stands out from the rounding of the weights.
  const optimizer = settings.optimizer && { ...settings.optimizer, learningRate: 1 };
  session.resetOptimizer();
  const { Trainer } = trial.sessions.engine.module;
  const trainer = trial.own(new Trainer(session, { ...settings, optimizer, schedule: undefined }));
  trainer.endEpoch();
  trainer.setData(variedBatch(batch, settings, variation), 0);
  trial.admit(backend, trainer.facts());
  session.seedMoments();
  const sketches = (): Float64Array[] =>
    Array.from({ length: STATE_SUBJECTS.length * facts.parameters.length }, (_, variable) => session.sketch(variable));
  const before = sketches();
  await trial.waitFor(backend, () => trainer.submit(), true);
  await trial.waitFor(backend, () => (trainer.collect(), trainer.inFlight() === 0));
  const cursor = trainer.cursor();
  const losses = lossEvidence(cursor, isCoarse);
  if (!optimizer) return losses;
  session.beginCommit();
  await trial.waitFor(backend, () => session.pollRead());
  return [...losses, ...stateEvidence([before, sketches()], facts, optimizer, cursor.loss, isCoarse)];
}

/** `backend` is open. Rejects if the judge cannot do the job, and with a `GpuFailure` if the device fails. */
export async function rehearse(
  trial: Trial,
  backend: BackendName,
  judge: Judge,
  { work, mode }: Workload,
  real?: RealJob,
  halfPrecision = trial.sessions.options.halfPrecision,
): Promise<Agreement> {
  const { sessions } = trial;
  trial.throwIfCancelled();
  await sessions.waitForThreads();
  return trial.scope(async () => {
    const facts = sessions.network.describe();
    const isQuantised = facts.nodes.some(({ opType }) => /Quantize|QLinear|QGemm/.test(opType));
    const isCoarse = isQuantised || (halfPrecision && mode === 'inference' && backend !== CPU);

    /** The judge, which goes first, finds these. */
    let resultNames: string[];

    async function gather(run: Run, isJudge: boolean): Promise<Evidence[]> {
      const { jitter, round } = run.variation;
      const hasStandIns = run.session.varyWeights(jitter, round);
      if ('step' in work) return runStep(run, work.step, work.batch);
      const request = withScores(work.inference, facts);
      // A live inference reads the weights of the fit under way, which no other session has.
      const isReal =
        round === 0 &&
        !hasStandIns &&
        request === work.inference &&
        !request.live &&
        halfPrecision === sessions.options.halfPrecision;
      if (real && !isJudge && isReal && !real.data.some(isBlank)) {
        return inferenceEvidence((await real.run()).tensors, resultNames, facts, isCoarse);
      }
      const inference = await runInference(run, request, real?.data ?? blankInputs(request));
      const { blocked, carried } = inference.stageEnd();
      resultNames = blocked.length > 0 ? carried.map(({ name }) => name) : request.wanted.map(({ tensor }) => tensor);
      return inferenceEvidence(inference.results(), resultNames, facts, isCoarse);
    }

    const [expected, actual]: Evidence[][][] = [[], []];
    let agreement!: Agreement;
    let isJudge = false;
    try {
      // All are made now, since a fit may change the weights meanwhile. The last one is used, and freed, first.
      const unused = Array.from({ length: 2 * ROUNDS }, (_, index) =>
        trial.own(sessions.create(index % 2 ? (judge as BackendName) : backend, sessions.network, halfPrecision)),
      );
      for (const session of unused.reverse()) {
        isJudge = !isJudge;
        await sessions.engine.timingLock.whenFree();
        await yieldToEventLoop();
        trial.throwIfCancelled();
        const round = actual.length;
        const variation = { round, isQuantised, jitter: round && (isCoarse ? COARSE_JITTER : JITTER) };
        const run = { trial, backend: isJudge ? CPU : backend, session, facts, variation, isCoarse };
        (isJudge ? expected : actual).push(await gather(run, isJudge));
        trial.free(session);
        if (actual.length > 0 && !(agreement = compareRounds(expected, actual)).difference) break;
      }
      return agreement;
    } catch (thrown) {
      const error = sessions.explain(thrown, isJudge ? CPU : backend);
      // Such errors are about the numbers, with which the judge has found no fault.
      const isWrong = !isJudge && error instanceof ConvletError && ['DIVERGED', 'INVALID_DATA'].includes(error.code);
      if (isWrong) return { error: Infinity, difference: error.message.replace(/\.$/, '') };
      throw error;
    }
  });
}
