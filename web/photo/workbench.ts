// The photo, the tool, its model and its result. They outlive the view, so a job goes on during a visit to the studio.
import { ConvletError } from 'convlet';
import { engineOptions, type EngineOptions } from '../learning/engine-options.js';
import { Store } from '../state/store.js';
import { nameOfModel } from './file-kinds.js';
import { asShowable } from './showable.js';
import { builtInSource, listFound, paint, TOOLS, type ModelDescription, type Tool, type ToolTask } from './tools.js';

export interface OwnModel {
  name: string;
  files: File[];
  description?: ModelDescription;
}

export interface Job {
  step: 'loading' | 'downloading' | 'working';
  /** In bytes for a download. A total of 0 is not known. */
  done: number;
  total: number;
}

export const workbench = new Store({
  photo: null as File | null,
  tool: TOOLS[0],
  /** Stands in for the tool's own model, until the user goes back to that or takes another tool. */
  own: null as OwnModel | null,
  /** Whether `own` waits for the user to describe it. */
  needsDescription: false,
  job: null as Job | null,
  /** A PNG file, and the same in words. */
  outcome: null as { image: Blob; summary: string } | null,
  camera: 'off' as 'off' | 'on' | 'live',
  /** Set while the camera is live, once the model is ready. */
  liveTask: null as ToolTask | null,
});

let loaded: { task: ToolTask; tool: Tool; own: OwnModel | null; options: EngineOptions } | undefined;
let stopper = new AbortController();
let photos = 0;

/** Ends the job and the live view. Nothing that they still give is shown. */
export function cancel(): void {
  stopper.abort();
  stopper = new AbortController();
  const { camera } = workbench.value;
  workbench.set({ job: null, liveTask: null, camera: camera === 'live' ? 'on' : camera });
}

async function readyTask(signal: AbortSignal): Promise<ToolTask> {
  const { tool, own } = workbench.value;
  const options = engineOptions.value;
  if (loaded?.tool === tool && loaded.own === own && loaded.options === options) return loaded.task;
  const total = !own && 'bytes' in tool.model ? tool.model.bytes : 0;
  workbench.set({ job: { step: 'loading', done: 0, total: 0 } });
  const task = await tool.load(own?.files ?? builtInSource(tool), {
    ...options,
    ...own?.description,
    signal,
    onProgress({ loaded: done }) {
      if (!signal.aborted && total > 0) workbench.set({ job: { step: 'downloading', done, total } });
    },
  });
  if (signal.aborted) await task.dispose();
  signal.throwIfAborted();
  void loaded?.task.dispose();
  loaded = { task, tool, own, options };
  return task;
}

async function workOn(photo: File, task: ToolTask, signal: AbortSignal): Promise<void> {
  workbench.set({ job: { step: 'working', done: 0, total: 0 } });
  const result = await task.run(photo, {
    signal,
    onProgress: (progress) => void (signal.aborted || workbench.set({ job: { step: 'working', ...progress } })),
  });
  const context = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true })!;
  const bitmap = await createImageBitmap(photo);
  paint(context, result, bitmap);
  bitmap.close();
  const image = await context.canvas.convertToBlob();
  signal.throwIfAborted();
  const summary = Array.isArray(result) ? listFound(result) : `Done: ${result.width} × ${result.height} pixels.`;
  workbench.set({ outcome: { image, summary } });
}

/** A model that cannot be used is put away, unless a description may help. Returns whether to tell the failure. */
function recoverFrom(error: unknown): boolean {
  const { own } = workbench.value;
  if (!own) return true;
  const lacksAnswers = error instanceof ConvletError && error.code === 'INVALID_OPTION';
  if (lacksAnswers || own.description) workbench.set({ needsDescription: true });
  else if (loaded?.own !== own) workbench.set({ own: null });
  return !lacksAnswers || own.description !== undefined;
}

/** Gets the model ready, and sets it to work on the camera if `isLive`, or else on the photo if that is in view. */
export async function start(isLive = false): Promise<void> {
  cancel();
  const { signal } = stopper;
  const photo = workbench.value.camera === 'off' ? workbench.value.photo : null;
  if (isLive) workbench.set({ camera: 'live' });
  if (photo) workbench.set({ outcome: null });
  try {
    const task = await readyTask(signal);
    signal.throwIfAborted();
    workbench.set({ needsDescription: false, liveTask: workbench.value.camera === 'live' ? task : null });
    if (photo) await workOn(photo, task, signal);
    workbench.set({ job: null });
  } catch (error) {
    if (signal.aborted) return;
    cancel();
    if (recoverFrom(error)) throw error;
  }
}

/** The earlier photo and its result go at once, so that neither can be taken for those of a file that is unreadable. */
export async function takePhoto(file: File): Promise<void> {
  cancel();
  workbench.set({ photo: null, outcome: null, camera: 'off' });
  const ticket = ++photos;
  const photo = await asShowable(file).catch((error: unknown) => {
    if (ticket === photos) throw error;
  });
  if (photo && ticket === photos) workbench.set({ photo });
}

export function chooseTool(tool: Tool): void {
  cancel();
  workbench.set({ tool, own: null, needsDescription: false, outcome: null });
}

export const dropOwnModel = (): void => chooseTool(workbench.value.tool);

export function takeOwnModel(files: File[], description?: ModelDescription): Promise<void> {
  const { camera, needsDescription } = workbench.value;
  const own = { name: nameOfModel(files), files, description };
  // The form stays, with its answers, until they have proved right.
  workbench.set({ own, outcome: null, needsDescription: needsDescription && description !== undefined });
  return start(camera === 'live');
}

/** A download that was started for the live view goes on. */
export const setCamera = (isOn: boolean): void => workbench.set({ camera: isOn ? 'on' : 'off', liveTask: null });
