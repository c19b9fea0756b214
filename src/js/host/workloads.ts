// A training step or a forward pass, described so that it can be repeated in a session of its own.
import { elementCount } from '../checks/tensor.js';
import {
  ElementType,
  type EngineModule,
  type EngineProfile,
  type ExecutableFacts,
  type Feed,
  type InferenceRequest,
  type InputArray,
  type SampleSource,
  type Session,
  type TrainerSettings,
} from '../engine/module.js';

export type Mode = 'training' | 'inference';

/** A training step or an inference on made-up data, for timing or compiling ahead. */
export type NominalWork = { step: TrainerSettings } | { inference: InferenceRequest };

/** A compiled job that can be run again and again, with its upload and read-back. */
export interface RepeatableJob {
  facts(): ExecutableFacts;
  ready(): boolean;
  /** Starts one more, if there is room. */
  submit(): boolean;
  /** Polls, and returns how many have not finished. */
  pending(): number;
  startProfile(): void;
  /** Of the jobs since `startProfile`. */
  profile(): EngineProfile;
  delete(): void;
}

export interface Workload {
  /** Equal for workloads that take about the same time. */
  key: string;
  mode: Mode;
  images: number;
  feeds: Feed[];
  /** A step comes with one batch of samples. */
  work: { step: TrainerSettings; batch: SampleSource } | { inference: InferenceRequest };
  /** The same work on made-up data, with another batch size. */
  resized(images: number): Workload;
  open(module: EngineModule, session: Session): RepeatableJob;
}

const withImages = (feed: Feed, images: number): Feed =>
  feed.known || feed.shape.length === 0 ? feed : { ...feed, shape: feed.shape.with(0, images) };

function blankSamples(count: number): SampleSource {
  return {
    count,
    // As floats too, these bytes are an ordinary number.
    readInput: (_index, _samples, into) => into.fill(0x3e),
    readTarget: (_index, _samples, into) => into.fill(0),
  };
}

function arrayFor({ pixels, dataType }: Feed): new (length: number) => InputArray {
  if (pixels || dataType === ElementType.uint8) return Uint8Array;
  if (dataType === ElementType.int64) return BigInt64Array;
  return dataType === ElementType.int32 ? Int32Array : Float32Array;
}

export function blankInputs({ feeds }: InferenceRequest): InputArray[] {
  return feeds.filter(({ known }) => !known).map((feed) => new (arrayFor(feed))(elementCount(feed.shape)));
}

export function stepWorkload(settings: TrainerSettings, source = blankSamples(settings.batchSize)): Workload {
  const batch: SampleSource = { ...source, count: Math.min(source.count, settings.batchSize) };
  const { inputs, losses, optimizer, frozen, trainingNodes } = settings;
  return {
    key: JSON.stringify([
      batch.count,
      ...inputs.flatMap(({ feed }) => [feed.tensor, feed.shape.slice(1)]),
      ...losses.map(({ type }) => type),
      optimizer?.type,
      frozen,
      trainingNodes,
    ]),
    mode: optimizer ? 'training' : 'inference',
    images: batch.count,
    feeds: inputs.map(({ feed }) => withImages(feed, 1)),
    work: { step: settings, batch },
    resized: (batchSize) => stepWorkload({ ...settings, batchSize }),
    open(module, session) {
      // A rate of zero does the same arithmetic, and cannot diverge.
      session.resetOptimizer();
      const idle = { ...settings, optimizer: optimizer && { ...optimizer, learningRate: 0 }, schedule: undefined };
      const trainer = new module.Trainer(session, idle);
      trainer.setData(batch, trainer.cursor().position);
      return {
        facts: () => trainer.facts(),
        ready: () => trainer.ready(),
        submit() {
          if (trainer.remaining() === 0) trainer.setData(batch, trainer.cursor().position);
          return trainer.submit();
        },
        pending() {
          trainer.collect();
          return trainer.inFlight();
        },
        startProfile: () => module.startStepProfile(trainer),
        profile: () => module.stepProfile(trainer),
        delete: () => trainer.delete(),
      };
    },
  };
}

export function inferenceWorkload(request: InferenceRequest): Workload {
  const { feeds, wanted } = request;
  const images = feeds[0]?.shape[0] ?? 1;
  // Images of about one size share a choice, or a stream of photos would bring a trial each.
  const sizes = feeds.map(({ shape }) => Math.round(2 * Math.log2(elementCount(shape))));
  return {
    key: JSON.stringify([images, sizes, Math.max(wanted.length, 1)]),
    mode: 'inference',
    images,
    feeds,
    work: { inference: request },
    resized: (count) => inferenceWorkload({ ...request, feeds: feeds.map((feed) => withImages(feed, count)) }),
    open(module, session) {
      const inference = new module.Inference(session, request);
      let data: InputArray[] | undefined;
      let isRunning = false;
      return {
        facts: () => inference.facts(),
        ready: () => inference.ready(),
        submit() {
          if (isRunning || !inference.ready()) return false;
          inference.start((data ??= blankInputs(request)));
          return (isRunning = true);
        },
        pending() {
          if (isRunning && inference.poll()) isRunning = false;
          return isRunning ? 1 : 0;
        },
        startProfile: () => module.startInferenceProfile(inference),
        profile: () => module.inferenceProfile(inference),
        delete: () => inference.delete(),
      };
    },
  };
}

export const workloadOf = (work: NominalWork): Workload =>
  'step' in work ? stepWorkload(work.step) : inferenceWorkload(work.inference);
