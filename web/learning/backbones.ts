// The files of pretrained backbones: downloaded on request or given by the user, and remembered either way.
import type { BackboneName, PublishedModel } from 'convlet/tasks';
import { database } from '../project/database.js';
import { Store } from '../state/store.js';

export type PretrainedName = BackboneName | 'squeezenet';

export const BACKBONE_TITLES: Record<PretrainedName, string> = {
  'mobilenet-v3': 'MobileNetV3',
  'dinov2-small': 'DINOv2',
  'yolox-nano': 'YOLOX-nano',
  squeezenet: 'SqueezeNet',
};

export const backboneFiles = new Store({
  /** Those that this visit has got hold of, which stay usable where the browser stores nothing. */
  present: {} as Partial<Record<PretrainedName, Blob>>,
  download: null as { name: PretrainedName; loaded: number; total: number } | null,
});

let underWay: { name: PretrainedName; file: Promise<Blob>; stopper: AbortController } | undefined;

export async function pinOf(name: PretrainedName): Promise<PublishedModel> {
  const { backbones, pretrained } = await import('convlet/tasks');
  return name === 'squeezenet' ? pretrained[name] : backbones[name];
}

function hold(name: PretrainedName, file: Blob): Blob {
  backboneFiles.set({ present: { ...backboneFiles.value.present, [name]: file } });
  return file;
}

async function givenFile(name: PretrainedName): Promise<Blob | undefined> {
  const bytes = await database().then(
    (db) => db.get('backbones', name),
    () => undefined,
  );
  return bytes && hold(name, new Blob([bytes]));
}

/** Whether `getBackbone` needs no download. */
export async function hasBackbone(name: PretrainedName): Promise<boolean> {
  if (backboneFiles.value.present[name] ?? (await givenFile(name))) return true;
  return (await import('convlet/tasks')).isDownloaded(await pinOf(name));
}

async function fetchBackbone(name: PretrainedName, signal: AbortSignal): Promise<Blob> {
  const kept = backboneFiles.value.present[name] ?? (await givenFile(name));
  if (kept) return kept;
  const [{ downloadModel, isDownloaded }, pin] = [await import('convlet/tasks'), await pinOf(name)];
  const onProgress = ({ loaded }: { loaded: number }) =>
    backboneFiles.set({ download: { name, loaded, total: pin.bytes } });
  try {
    if (!(await isDownloaded(pin))) onProgress({ loaded: 0 });
    return hold(name, new Blob([(await downloadModel(pin, { onProgress, signal })) as BlobPart]));
  } finally {
    if (backboneFiles.value.download?.name === name) backboneFiles.set({ download: null });
  }
}

export const cancelDownload = (): void => underWay?.stopper.abort();

/** Downloads it if need be. Calls for one backbone share a download, and a call for another cancels it. */
export async function getBackbone(name: PretrainedName, signal?: AbortSignal): Promise<Blob> {
  signal?.throwIfAborted();
  if (underWay?.name !== name || underWay.stopper.signal.aborted) {
    cancelDownload();
    const stopper = new AbortController();
    underWay = { name, stopper, file: fetchBackbone(name, stopper.signal) };
  }
  const own = underWay;
  signal?.addEventListener('abort', cancelDownload);
  try {
    return await own.file;
  } finally {
    signal?.removeEventListener('abort', cancelDownload);
    if (underWay === own) underWay = undefined;
  }
}

/** Refuses any file but the published one. */
export async function requirePublished(name: PretrainedName, file: File): Promise<void> {
  if (!crypto.subtle) throw new Error('Browsers can check such a file only for a page on HTTPS or localhost.');
  const { sha256, url } = await pinOf(name);
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await file.arrayBuffer()));
  if (Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('') === sha256) return;
  throw new Error(`${file.name} is not the file of ${BACKBONE_TITLES[name]}. That one is at ${url}`);
}

/** The file has been checked. A store that is full or missing costs only the question at the next visit. */
export async function keepBackbone(name: PretrainedName, file: File): Promise<void> {
  const bytes = await file.arrayBuffer();
  await database()
    .then((db) => db.put('backbones', bytes, name))
    .catch(() => undefined);
  hold(name, new Blob([bytes]));
}
