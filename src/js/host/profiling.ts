// Times each node of a training step or a forward pass, in a session of its own.
import { elementCount } from '../checks/tensor.js';
import type { EngineProfile, InferenceRequest, SampleSource, Session, TrainerSettings } from '../engine/module.js';
import { nextTask, until } from '../engine/pauses.js';
import type { BackendName } from '../types.js';
import type { Sessions } from './sessions.js';

// Outside isolated pages the clock ticks in tenths of a millisecond, so short nodes need many runs.
const WARM_UP_MS = 100;
const PROFILE_MS = 300;

export type ProfiledWork = { step: TrainerSettings } | { inference: InferenceRequest };

/** Times and draws are sums over `runs`. */
export type MeasuredProfile = EngineProfile & { runs: number; backend: BackendName };

interface Job {
  ready(): boolean;
  start(): void;
  poll(): boolean;
  startProfile(): void;
  profile(): EngineProfile;
  delete(): void;
}

function stepJob(
  { engine: { module } }: Sessions,
  session: Session,
  settings: TrainerSettings,
  samples: SampleSource,
): Job {
  session.resetOptimizer();
  const trainer = new module.Trainer(session, { ...settings, optimizer: { ...settings.optimizer!, learningRate: 0 } });
  return {
    ready: () => trainer.ready(),
    start() {
      trainer.setData(samples, trainer.cursor().position);
      trainer.submit();
    },
    poll() {
      trainer.collect();
      return trainer.inFlight() === 0;
    },
    startProfile: () => module.startStepProfile(trainer),
    profile: () => module.stepProfile(trainer),
    delete: () => trainer.delete(),
  };
}

function inferenceJob({ engine: { module } }: Sessions, session: Session, request: InferenceRequest): Job {
  const inference = new module.Inference(session, request);
  const data = request.feeds.map(({ shape }) => new Float32Array(elementCount(shape)).fill(0.5));
  return {
    ready: () => inference.ready(),
    start: () => inference.start(data),
    poll: () => inference.poll(),
    startProfile: () => module.startInferenceProfile(inference),
    profile: () => module.inferenceProfile(inference),
    delete: () => inference.delete(),
  };
}

/** Runs at least once. Returns how often. */
async function repeat(job: Job, durationMs: number): Promise<number> {
  const end = performance.now() + durationMs;
  let runs = 0;
  do {
    job.start();
    await until(() => job.poll());
    await nextTask();
    runs++;
  } while (performance.now() < end);
  return runs;
}

export async function profileWork(
  sessions: Sessions,
  backend: BackendName,
  work: ProfiledWork,
  samples: (count: number) => SampleSource,
): Promise<MeasuredProfile> {
  await sessions.engine.require(backend);
  await sessions.engine.threadsUp(sessions.options.threads);
  const session = sessions.create(backend);
  let job: Job | undefined;
  try {
    const opened = (job =
      'step' in work
        ? stepJob(sessions, session, work.step, samples(work.step.batchSize))
        : inferenceJob(sessions, session, work.inference));
    await until(() => opened.ready());
    await repeat(job, WARM_UP_MS);
    job.startProfile();
    const runs = await repeat(job, PROFILE_MS);
    return { ...job.profile(), runs, backend };
  } finally {
    job?.delete();
    session.delete();
  }
}
