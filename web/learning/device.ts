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
import { showError, tell } from '../state/notices.js';
import { Store } from '../state/store.js';
import { engineOptions } from './engine-options.js';
import { liveMeasures, pacing } from './live.js';
import { currentModel, network, rebuild } from './network.js';
import { optimizerOf } from './training.js';

const MEMORY_SPACING_MS = 1000;
const MEMORY_READINGS = 120;

export const device = new Store({
  capabilities: null as Capabilities | null,
  benchmarking: false,
  /** The choice of a back end for training. */
  choice: null as BackendChoice | null,
  backend: null as BackendName | null,
  threads: null as number | null,
  memory: [] as MemoryReport[],
  examining: false,
  profile: null as Profile | null,
  advice: null as Advice | null,
});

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

export async function chooseBackend(backend: 'auto' | BackendName): Promise<void> {
  const previous = engineOptions.value.backend;
  const model = currentModel();
  engineOptions.set({ backend });
  try {
    await (await model).setBackend(backend);
  } catch (error) {
    if (engineOptions.value.backend === backend) engineOptions.set({ backend: previous });
    throw error;
  }
}

export async function choosePolicy(policy: Policy): Promise<void> {
  engineOptions.set({ policy });
  await (await currentModel()).setPolicy(policy);
}

/** A model's precision is fixed, so it is read again from its checkpoint. */
export function choosePrecision(precision: 'float32' | 'float16'): void {
  engineOptions.set({ precision });
  rebuild();
}

/** For a bug report. It holds no samples and no names of classes. */
export function report(): string {
  const { benchmarking, examining, memory, ...facts } = device.value;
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
    model.addEventListener(type, (event) => tell((event as NoticeEvent).detail.message));
  }
}

async function readMemory(): Promise<void> {
  const { model } = network.value;
  const reading = document.hidden ? null : await model?.memory().catch(() => null);
  if (reading)
    device.set({ memory: [...device.value.memory, reading].slice(-MEMORY_READINGS), threads: model!.threads });
  setTimeout(() => void readMemory(), MEMORY_SPACING_MS);
}

/** Times both back ends, and from then on keeps the facts current. */
export async function watchDevice(): Promise<void> {
  void readMemory();
  // If the network cannot be made, the Build panel already shows why.
  await benchmark().catch((error: unknown) => network.value.model && showError(error));
  device.set({ capabilities: await capabilities() });
}

network.subscribe((before) => {
  const { model } = network.value;
  if (model === before.model) return;
  device.set({ choice: null, profile: null, advice: null });
  if (model) follow(model);
});
