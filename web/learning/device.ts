// The state of the device and of the model on it: the choice of a back end, memory, profile and advice.
import {
  capabilities,
  type Advice,
  type BackendChoice,
  type BackendName,
  type Capabilities,
  type MemoryReport,
  type Model,
  type NoticeEvent,
  type Policy,
  type Profile,
} from 'convlet';
import { project } from '../project/current.js';
import { messageOf, showError, tell } from '../state/notices.js';
import { Store } from '../state/store.js';
import { engineOptions, rememberedBackend, type EngineOptions } from './engine-options.js';
import { liveMeasures, pacing } from './live.js';
import { currentModel, network, rebuild } from './network.js';
import { optimizerOf, training } from './training.js';

const MEMORY_SPACING_MS = 1000;
const MEMORY_READINGS = 120;

export const device = new Store({
  capabilities: null as Capabilities | null,
  benchmarking: false,
  /** The choice of a back end for training. */
  choice: null as BackendChoice | null,
  /** Where the model's latest job ran. */
  backend: null as BackendName | null,
  /** The user's choice, from the click until it has been seen to work. */
  switchingTo: null as EngineOptions['backend'] | null,
  threads: null as number | null,
  memory: [] as MemoryReport[],
  examining: false,
  profile: null as Profile | null,
  advice: null as Advice | null,
});

/** The latest switch of back end. Each waits for the one before it. */
let switching: Promise<unknown> = Promise.resolve();
let switches = 0;

/** Null for a project that trains by a recipe, and for a network that cannot be made. */
const modelIfAny = (): Promise<Model | null> => currentModel().catch(() => null);

/** Why a back end cannot be used on this device, or null if it can. */
export function obstacleTo(backend: BackendName, found: Capabilities): string | null {
  const { available, reason } = backend === 'webgpu' ? found.webgpuDetails : found[backend];
  return available ? null : messageOf(reason ?? 'It cannot be used here.');
}

/** The back end that trains now, or that would. Null while that is open. */
export function pickedBackend(): BackendName | null {
  const { backend, choice, switchingTo } = device.value;
  const wanted = switchingTo ?? engineOptions.value.backend;
  const isTraining = training.value.phase === 'training';
  if (!network.value.model) return (isTraining && training.value.backend) || (wanted === 'auto' ? null : wanted);
  if (wanted === 'auto') return isTraining ? backend : (choice?.backend ?? null);
  // A named GPU that has failed leaves the work to another back end.
  return switchingTo ? wanted : backend;
}

export async function benchmark(): Promise<void> {
  device.set({ benchmarking: true });
  try {
    const model = await currentModel();
    const { settings } = project.value;
    const choice = await model.benchmark({ batchSize: settings.batchSize, optimizer: optimizerOf(settings) });
    if (model === network.value.model) device.set({ choice, threads: model.threads });
  } finally {
    device.set({ benchmarking: false });
  }
}

export async function examine(): Promise<void> {
  device.set({ examining: true });
  try {
    const model = await currentModel();
    const job = { mode: 'training', batchSize: project.value.settings.batchSize } as const;
    device.set({ profile: await model.profile(job) });
    device.set({ advice: await model.advise({ mode: job.mode }) });
  } finally {
    device.set({ examining: false });
  }
}

async function findCapabilities(): Promise<Capabilities> {
  const found = await capabilities();
  device.set({ capabilities: found });
  return found;
}

async function switchTo(backend: EngineOptions['backend']): Promise<void> {
  const model = await modelIfAny();
  if (model) await model.setBackend(backend);
  const obstacle = !model && backend !== 'auto' && obstacleTo(backend, await findCapabilities());
  if (obstacle) throw new Error(obstacle);
  engineOptions.set({ backend });
  // The earlier back end may be what kept the network from being made.
  if (!model && network.value.problem) rebuild();
  const latest = await modelIfAny();
  if (latest !== model) await latest?.setBackend(backend);
}

/** Rejects, and changes nothing, if the back end cannot be used. */
export async function chooseBackend(backend: EngineOptions['backend']): Promise<void> {
  const ticket = ++switches;
  device.set({ switchingTo: backend });
  const switched = switching.then(() => switchTo(backend));
  switching = switched.catch(() => undefined);
  await switched.finally(() => ticket === switches && device.set({ switchingTo: null }));
}

export async function choosePolicy(policy: Policy): Promise<void> {
  engineOptions.set({ policy });
  await (await modelIfAny())?.setPolicy(policy);
}

/** A model's precision is fixed, so it is read again from its checkpoint. */
export function choosePrecision(precision: 'float32' | 'float16'): void {
  engineOptions.set({ precision });
  rebuild();
}

/** For a bug report. It holds no samples and no names of classes. */
export function report(): string {
  const { benchmarking, examining, switchingTo, memory, ...facts } = device.value;
  const { side, channels, layers, backbone, settings } = project.value;
  const whole = {
    browser: navigator.userAgent,
    crossOriginIsolated,
    options: engineOptions.value,
    network: { side, channels, backbone, layers, settings },
    ...facts,
    memory: memory.at(-1),
    liveView: { ...pacing.value, ...liveMeasures() },
  };
  return JSON.stringify(whole, (key, value: unknown) => (key === 'operators' ? undefined : value), 2);
}

function follow(model: Model): void {
  const update = () => {
    const { choice, backend, threads } = model;
    const isNews = choice?.mode === 'training' && choice.basis !== 'pending';
    device.set({ backend, threads, ...(isNews && { choice }) });
  };
  update();
  for (const type of ['backendchange', 'choicechange']) model.addEventListener(type, update);
  for (const type of ['contextlost', 'memorywarning']) {
    model.addEventListener(type, (event) => tell(messageOf((event as NoticeEvent).detail.message)));
  }
}

async function readMemory(): Promise<void> {
  const { model } = network.value;
  const reading = document.hidden ? null : await model?.memory().catch(() => null);
  if (reading)
    device.set({ memory: [...device.value.memory, reading].slice(-MEMORY_READINGS), threads: model!.threads });
  setTimeout(() => void readMemory(), MEMORY_SPACING_MS);
}

async function restoreBackend(): Promise<void> {
  if (rememberedBackend === engineOptions.value.backend) return;
  try {
    await chooseBackend(rememberedBackend);
  } catch {
    // Stores the choice that holds now, so that this is told only once.
    engineOptions.set({});
    tell('The back end that you chose last time cannot be used now, so the choice is automatic again.');
  }
}

/** Takes up the remembered back end, times all back ends, and from then on keeps the facts current. */
export async function watchDevice(): Promise<void> {
  void readMemory();
  await restoreBackend();
  // If the network cannot be made, the Build panel already shows why.
  await benchmark().catch((error: unknown) => network.value.model && showError(error));
  await findCapabilities();
}

network.subscribe((before) => {
  const { model } = network.value;
  if (model === before.model) return;
  device.set({ backend: null, choice: null, profile: null, advice: null });
  if (model) follow(model);
});
