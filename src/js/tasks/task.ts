// What all tasks share: the frame of a run.
import { callback, type Check, signal } from '../checks/check.js';
import { elementCount } from '../checks/tensor.js';
import type { Feed } from '../engine/module.js';
import { holdImage } from '../images/capture.js';
import type { Colours } from '../images/colours.js';
import { type Core, cores } from '../model/core.js';
import { type FedInputs, feedTensor } from '../model/feeds.js';
import { realOutput } from '../model/quantized-ports.js';
import { isBinary } from '../model/task.js';
import type { FloatTensor, ImageSource, Model, Pixels, Tensor } from '../types.js';
import { readPixels } from './pixels.js';
import { sideFeeds, withoutSideInputs } from './side-inputs.js';
import type { Task, TaskProgress, TaskRunOptions } from './types.js';

export const runFields = { onProgress: callback<(progress: TaskProgress) => void>(), signal };

/** The image's channels are last, also where the model's input leaves all its sizes free. */
export const fedImage = (core: Core, { data, shape }: Tensor): FedInputs =>
  feedTensor(withoutSideInputs(core), { data, shape: [1, ...shape] }, 'The image', true);

/** How one image of `[height, width, channels]` bytes goes in, for questions that need no data. */
export function imageFeed(core: Core, shape: number[]): Feed {
  return fedImage(core, { data: new Uint8Array(elementCount(shape)), shape }).feed;
}

/** Gives the first `count` outputs for one image: `[height, width, channels]` bytes, or floats as the model takes them. */
export async function infer(core: Core, image: Tensor, count = 1, channelsLast = false): Promise<FloatTensor[]> {
  const fed = [fedImage(core, image), ...sideFeeds(core, image.shape)];
  const [feeds, arrays] = [fed.map(({ feed }) => feed), fed.flatMap(({ data }) => (data ? [data] : []))];
  const wanted = core.facts.outputs
    .slice(0, count)
    .map(({ name, isPlanar }) => ({ tensor: realOutput(core.facts, name), toChannelsLast: channelsLast && isPlanar }));
  return (await core.link.ask('infer', { feeds, wanted }, arrays)) as FloatTensor[];
}

/** Whether the first output is of logits, as far as the model's training shows. */
export const learntLogits = ({ facts, traits }: Core): boolean =>
  isBinary(traits.loss) && facts.outputs[0].closingActivation !== 'sigmoid';

export const sigmoid = (logits: FloatTensor['data']): FloatTensor['data'] =>
  logits.map((value) => 1 / (1 + Math.exp(-value)));

/** A step that is under way on the engine's thread cannot be stopped, but the caller need not wait for it. */
function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal!.reason as Error);
    signal?.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

export function makeTask<Result, Options extends TaskRunOptions>(
  model: Model,
  check: Check<Options>,
  work: (pixels: Pixels, options: Options) => Promise<Result>,
  colours: Colours = 'stored',
): Task<Result, Options> {
  const { link } = cores.get(model)!;
  return {
    model,
    async run(image: ImageSource, given = {} as Options) {
      link.requireOpen();
      const options = check(given, 'run');
      const { signal } = options;
      signal?.throwIfAborted();
      const result = readPixels(link, holdImage(image), signal, colours).then((pixels) => work(pixels, options));
      return unlessAborted(result, signal);
    },
    dispose: () => model.dispose(),
  };
}

/** Reports the progress of work that has one step. */
export async function inOneStep<T>({ onProgress, signal }: TaskRunOptions, work: () => Promise<T>): Promise<T> {
  signal?.throwIfAborted();
  onProgress?.({ done: 0, total: 1 });
  const result = await work();
  signal?.throwIfAborted();
  onProgress?.({ done: 1, total: 1 });
  return result;
}
