// A model's host half on a machine of the test's choosing. Its GPUs are the real wasm back end under other names, so
// results must be bit-equal wherever they ran; only the clock, which jobs advance, and the failures are made up.
import { pathToFileURL } from 'node:url';
import { DeviceRegistry } from '../../build/js/devices/registry.js';
import { DEVICES } from '../../build/js/devices/table.js';
import { Engine } from '../../build/js/engine/engine.js';
import { ConvletError } from '../../build/js/errors.js';
import { TimingCache } from '../../build/js/host/chooser/timing-cache.js';
import { HostedModel } from '../../build/js/host/hosted-model.js';
import { Sessions } from '../../build/js/host/sessions.js';
import { loadEngine } from '../support/engine.js';
import { distDir } from '../support/package.js';

const real = await loadEngine();
const operatorsAddress = pathToFileURL(`${distDir}/operators.js`).href;

const POLLS = ['ready', 'collect', 'poll', 'pollCommit', 'pollRead'];
const GPU_CALLS = [...POLLS, 'facts', 'submit', 'start', 'beginCommit', 'reload'];

export const BATCH = 4;
export const SAMPLES = 40;

export const LAYERS = [
  {
    type: 'conv2d',
    name: 'conv',
    inputs: ['input'],
    attributes: { filters: 3, kernelSize: [3, 3], activation: 'relu' },
  },
  { type: 'flatten', name: 'flat', inputs: ['conv'], attributes: {} },
  { type: 'dropout', name: 'drop', inputs: ['flat'], attributes: { rate: 0.25 } },
  { type: 'dense', name: 'dense', inputs: ['drop'], attributes: { units: 3 } },
];
export const feed = (count) => ({ tensor: 'input', type: 1, shape: [count, 5, 5, 1] });
const INPUTS = Float32Array.from({ length: SAMPLES * 25 }, (_, i) => Math.sin(i * i));
const TARGETS = Float32Array.from({ length: SAMPLES }, (_, i) => i % 3);

const EVALUATION = {
  inputs: [{ feed: feed(1) }],
  targets: [{ size: 1 }],
  losses: [{ type: 'crossEntropy', classes: 3, outputs: ['output'], targets: [0] }],
  batchSize: BATCH,
};
export const TRAINING = {
  ...EVALUATION,
  optimizer: { type: 'adam', learningRate: 0.01, beta1: 0.9, beta2: 0.999, epsilon: 1e-8 },
  shuffle: true,
  seed: 7,
  trainingNodes: ['drop'],
};

export const DATA = { chunk: { inputs: [INPUTS], targets: [TARGETS], count: SAMPLES, first: 0, settings: EVALUATION } };

export class Machine {
  now = 0;
  renderer = 'A GPU';
  /** What an image costs on each device, in milliseconds, for the model and for the library's probe. */
  cost = { wasm: 1, webgl: 1 };
  probeCost = undefined;
  /** Counts the model's jobs, and the options of each session. */
  jobs = { wasm: 0, webgl: 0 };
  sessions = [];
  contexts = [];
  shadersReady = true;
  hasContexts = true;
  wrongAnswer = '';
  /** The back end of the engine that stands in for the GPUs. `'reference'` is right, but rounds differently. */
  arithmetic = 'wasm';
  /** Make a GPU compute wrongly: with another network than the model's, other settings of a step, or other results. */
  wrongNetwork = undefined;
  distortStep = (settings) => settings;
  distortResults = (results) => results;
  /** Called at each poll of a GPU, with the call's name and the GPU's. While it gives true, no work finishes. */
  isBusy = () => false;
  /** Called before each use of a GPU with the call's name and the GPU's; may call `lose` or throw. */
  beforeGpuCall = () => {};
  timings = new TimingCache();
  table = { wasm: DEVICES.wasm, webgl: DEVICES.webgl };
  #devices;

  constructor(ratio = 1) {
    this.cost.webgl = 1 / ratio;
    this.engine = new Engine(this.#module(), { flavour: { name: 'test', threads: false }, operatorsAddress }, 1);
  }

  /** Gives the GPU's present context, or a new one if that was lost. */
  context(backend) {
    if (this.#latestContext(backend)?.isLost !== false) this.contexts.push({ backend, isLost: false });
    return this.#latestContext(backend);
  }

  lose(backend = 'webgl') {
    this.#latestContext(backend).isLost = true;
  }

  /** Loses the context at the `nth` call of that name from now. */
  loseAt(name, nth = 1) {
    this.beforeGpuCall = (call) => call === name && --nth === 0 && this.lose();
  }

  /** `layers` may also be a network. */
  async open(preference = 'auto', layers = LAYERS, options = {}) {
    const network = Array.isArray(layers) ? this.engine.module.assembleNetwork([5, 5, 1], layers, 1) : layers;
    const [{ engine, timings }, events] = [this, []];
    const devices = await (this.#devices ??= DeviceRegistry.load(engine, this.table));
    const environment = { engine, devices, timings, clock: () => this.now };
    const sessions = new Sessions(environment, network, { threads: 4, ...options });
    const model = new HostedModel(sessions, (event) => events.push(event));
    model.events = events;
    await model.setBackend(preference);
    return model;
  }

  #latestContext(backend) {
    return this.contexts.findLast((context) => context.backend === backend);
  }

  /** `target` with `changes`, whose calls fail once the session's context is lost. */
  #wrap(target, { backend, context }, changes) {
    return new Proxy(target, {
      get: (_, name) => {
        if (name in changes && typeof changes[name] !== 'function') return changes[name];
        if (name === 'then') return undefined;
        return (...args) => {
          if (backend !== 'wasm' && GPU_CALLS.includes(name)) {
            this.beforeGpuCall(name, backend);
            if (context.isLost) throw new ConvletError('CONTEXT_LOST', 'The context was lost.');
            if (POLLS.includes(name) && this.isBusy(name, backend)) return false;
          }
          return (changes[name] ?? target[name]).apply(target, args);
        };
      },
    });
  }

  #module() {
    const machine = this;
    const ready = ({ backend }) => backend === 'wasm' || machine.shadersReady;
    return Object.assign(Object.create(real), {
      webglRenderer: () => machine.renderer,
      WebglDevice: function (lowPower) {
        if (!machine.hasContexts) throw new ConvletError('BACKEND_UNAVAILABLE', 'WebGL cannot be used: no context.');
        const context = Object.assign(machine.context('webgl'), { lowPower });
        return { isCurrent: () => !context.isLost, abandon: () => (context.isLost = true), limits() {}, delete() {} };
      },
      SelfCheck: function (backend) {
        return { poll: () => true, problem: () => (backend === 'wasm' ? '' : machine.wrongAnswer), delete() {} };
      },
      Session: function (network, backend, options) {
        machine.sessions.push({ backend, ...options });
        const computation =
          backend === 'wasm' ? [network, 'wasm'] : [machine.wrongNetwork ?? network, machine.arithmetic];
        const session = new real.Session(...computation, { ...options, threads: 1 });
        const place = { backend, context: machine.#latestContext(backend), session, options };
        return machine.#wrap(session, place, { place });
      },
      Trainer: function ({ place }, settings) {
        const trainer = new real.Trainer(
          place.session,
          place.backend === 'wasm' ? settings : machine.distortStep(settings, place.backend),
        );
        let hasJustStepped = false;
        return machine.#wrap(trainer, place, {
          ready: () => ready(place),
          submit() {
            // Refusing every other step ends each slice after one, whatever the real clock says.
            hasJustStepped = !hasJustStepped && ready(place) && trainer.submit();
            if (hasJustStepped) machine.#charge(place, settings.batchSize);
            return hasJustStepped;
          },
        });
      },
      Inference: function ({ place }, request) {
        const inference = new real.Inference(place.session, request);
        const [images] = request.feeds[0].shape;
        const isProbe = request.wanted[0]?.tensor === 'mean';
        return machine.#wrap(inference, place, {
          ready: () => isProbe || ready(place),
          results: () =>
            place.backend === 'wasm'
              ? inference.results()
              : machine.distortResults(inference.results(), place.backend, place.options),
          start(data) {
            if (isProbe) return void (machine.now += images * (machine.probeCost ?? machine.cost)[place.backend]);
            machine.#charge(place, images);
            inference.start(data);
          },
        });
      },
    });
  }

  #charge({ backend }, images) {
    this.now += images * this.cost[backend];
    this.jobs[backend]++;
  }
}

export const heapBytes = () => real.heapBytes();

/** Runs a loop step by step. `onPause` sees each pause before the loop is resumed. */
async function runLoop(model, name, start, onPause = () => {}) {
  try {
    let state = await model.queue.run(start);
    while (!state.done) {
      await onPause(state.value);
      model.interrupt(name);
      state = await model.queue.run(() => model.resume(name));
    }
    return state.value;
  } finally {
    await model.endLoop(name);
  }
}

/** Calls `between` with the count of losses whenever that has grown, and `whileValidating` after each step of that. */
export async function train(model, { between = () => {}, whileValidating, ...plan } = {}) {
  const outcome = { losses: [], epochs: [], backends: [] };
  const defaults = { settings: TRAINING, training: DATA, validation: whileValidating && DATA, epochs: 1 };
  let seen = model.events.length;
  async function onPause({ reason, result }) {
    const losses = model.events.slice(seen).flatMap((event) => [...(event.losses ?? [])]);
    seen = model.events.length;
    if (result) outcome.epochs.push({ ...result, seconds: 0 });
    if (reason === 'interrupted' && model.status().cursor.position === SAMPLES) await whileValidating?.();
    if (losses.length === 0) return;
    outcome.losses.push(...losses);
    const { backend } = model.status();
    if (outcome.backends.at(-1) !== backend) outcome.backends.push(backend);
    await between(outcome.losses.length);
  }
  await runLoop(model, 'fit', () => model.fit({ ...defaults, ...plan }), onPause);
  return outcome;
}

export const evaluate = (model) => runLoop(model, 'evaluate', () => model.evaluate(DATA));

export function infer(model, count = 1) {
  return model.infer({ feeds: [feed(count)], wanted: [] }, [INPUTS.slice(0, 25 * count)]);
}

/** Weights, optimiser state and cursor. */
export const stateOf = (model) => model.save([], true);

export const noticesOf = (model) => model.events.filter(({ message }) => message).map(({ type }) => type);

export const trialOver = (model) => model.chooser.whenIdle();

/** What `script` gives on a model that only ever uses wasm. */
export async function undisturbed(script) {
  const model = await new Machine().open('wasm');
  try {
    return await script(model);
  } finally {
    model.close();
  }
}
