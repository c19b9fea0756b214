// A model's host half on a device of the test's choosing. Its "WebGL" is the real wasm back end under another name, so
// results must be bit-equal wherever they ran; only the clock, which jobs advance, and the failures are made up.
import { Engine } from '../../build/js/engine/engine.js';
import { ConvletError } from '../../build/js/errors.js';
import { Arrays } from '../../build/js/host/arrays.js';
import { HostedModel } from '../../build/js/host/hosted-model.js';
import { Remembered } from '../../build/js/host/chooser/remembered.js';
import { Sessions } from '../../build/js/host/sessions.js';
import { loadEngine } from '../support/engine.js';

const real = await loadEngine();

export const BATCH = 4;
export const SAMPLES = 40;

const LAYERS = [
  { type: 'conv2d', name: 'conv', inputs: ['input'], units: 3, size: [3, 3], activation: 'relu' },
  { type: 'flatten', name: 'flat', inputs: ['conv'] },
  { type: 'dropout', name: 'drop', inputs: ['flat'], rate: 0.25 },
  { type: 'dense', name: 'dense', inputs: ['drop'], units: 3 },
];
const feed = (count) => ({ tensor: 'input', type: 1, shape: [count, 5, 5, 1] });
const INPUTS = Float32Array.from({ length: SAMPLES * 25 }, (_, i) => Math.sin(i * i));
const TARGETS = Float32Array.from({ length: SAMPLES }, (_, i) => i % 3);

export const EVALUATION = {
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

export class Device {
  now = 0;
  renderer = 'A GPU';
  /** What an image costs on each back end, in milliseconds, for the model and for the library's probe. */
  cost = { wasm: 1, webgl: 1 };
  probeCost = undefined;
  /** Counts the model's jobs, and the options of each session. */
  jobs = { wasm: 0, webgl: 0 };
  sessions = [];
  contexts = [];
  shadersReady = true;
  hasContexts = true;
  wrongAnswer = '';
  /** Called before each use of the GPU with the call's name; may call `lose` or throw. */
  beforeGpuCall = () => {};
  remembered = new Remembered();

  constructor(ratio = 1) {
    this.cost.webgl = 1 / ratio;
    this.engine = new Engine(this.#module(), { name: 'test', threads: false });
  }

  lose() {
    this.contexts.at(-1).isLost = true;
  }

  /** Loses the context at the `nth` call of that name from now. */
  loseAt(name, nth = 1) {
    this.beforeGpuCall = (call) => call === name && --nth === 0 && this.lose();
  }

  async open(preference = 'auto', layers = LAYERS) {
    const network = this.engine.module.assembleNetwork([5, 5, 1], layers, 1);
    const sessions = new Sessions(this.engine, network, { threads: 4, halfPrecision: false });
    const arrays = new Arrays();
    const model = new HostedModel(sessions, arrays, { clock: () => this.now, remembered: this.remembered });
    model.data = { inputs: arrays.hold(INPUTS), targets: arrays.hold(TARGETS), count: SAMPLES };
    await model.setBackend(preference);
    return model;
  }

  /** `target` with `changes`, whose calls fail once the session's context is lost. */
  #wrap(target, { backend, context }, changes) {
    const gpuCalls = ['facts', 'ready', 'submit', 'collect', 'start', 'poll', 'beginCommit', 'pollCommit', 'reload'];
    return new Proxy(target, {
      get: (_, name) => {
        if (name in changes && typeof changes[name] !== 'function') return changes[name];
        if (name === 'then') return undefined;
        return (...args) => {
          if (backend === 'webgl' && gpuCalls.includes(name)) {
            this.beforeGpuCall(name);
            if (context.isLost) throw new ConvletError('CONTEXT_LOST', 'The WebGL context was lost.');
          }
          return (changes[name] ?? target[name]).apply(target, args);
        };
      },
    });
  }

  #module() {
    const device = this;
    const ready = ({ backend }) => backend === 'wasm' || device.shadersReady;
    return Object.assign(Object.create(real), {
      webglRenderer: () => device.renderer,
      WebglDevice: function (lowPower) {
        if (!device.hasContexts) throw new ConvletError('BACKEND_UNAVAILABLE', 'WebGL cannot be used: no context.');
        if (device.contexts.at(-1)?.isLost !== false) device.contexts.push({ isLost: false });
        const context = Object.assign(device.contexts.at(-1), { lowPower });
        return { isCurrent: () => !context.isLost, abandon: () => (context.isLost = true), delete() {} };
      },
      SelfCheck: function () {
        return { poll: () => true, problem: () => device.wrongAnswer, delete() {} };
      },
      Session: function (network, backend, options) {
        device.sessions.push({ backend, ...options });
        const session = new real.Session(network, 'wasm', { ...options, threads: 1 });
        const place = { backend, context: device.contexts.at(-1), session };
        return device.#wrap(session, place, { place });
      },
      Trainer: function ({ place }, settings) {
        const trainer = new real.Trainer(place.session, settings);
        let hasJustStepped = false;
        return device.#wrap(trainer, place, {
          ready: () => ready(place),
          submit() {
            // Refusing every other step ends each slice after one, whatever the real clock says.
            hasJustStepped = !hasJustStepped && ready(place) && trainer.submit();
            if (hasJustStepped) device.#charge(place, settings.batchSize);
            return hasJustStepped;
          },
        });
      },
      Inference: function ({ place }, request) {
        const inference = new real.Inference(place.session, request);
        const [images, height] = request.feeds[0].shape;
        const isProbe = height !== 5;
        return device.#wrap(inference, place, {
          ready: () => isProbe || ready(place),
          start(data) {
            if (isProbe) return void (device.now += images * (device.probeCost ?? device.cost)[place.backend]);
            device.#charge(place, images);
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

/** Runs a pass step by step, and calls `between` with the count of losses whenever that has grown. */
export async function runPass(model, { settings = TRAINING, epochs = 1, resets = false, between = () => {} } = {}) {
  const kind = settings.optimizer ? 'training' : 'evaluation';
  const outcome = { losses: [], epochs: [], backends: [] };
  await model.beginPass(kind, settings, model.data, resets);
  for (let epoch = 0; epoch < epochs; epoch++) {
    await model.setPassData(kind, model.data, 0);
    for (let isDone = false; !isDone;) {
      model.isInterrupted = true;
      const report = await model.advance(kind);
      outcome.losses.push(...report.losses);
      const { backend } = model.status();
      if (outcome.backends.at(-1) !== backend) outcome.backends.push(backend);
      isDone = report.isDone;
      if (report.losses.length > 0) await between(outcome.losses.length);
    }
    outcome.epochs.push(await model.endEpoch(kind));
  }
  await model.endPass(kind);
  return outcome;
}

export function infer(model, count = 1) {
  return model.infer({ feeds: [feed(count)], wanted: [] }, [INPUTS.slice(0, 25 * count)]);
}

/** Weights, optimiser state and cursor. */
export const stateOf = (model) => model.save([], true);

export const noticesOf = (model) => model.jobs.notices.map(({ type }) => type);

export const trialOver = (model) => model.jobs.selector.idle();

/** What `script` gives on a model that only ever uses wasm. */
export async function undisturbed(script) {
  const model = await new Device().open('wasm');
  try {
    return await script(model);
  } finally {
    model.close();
  }
}
