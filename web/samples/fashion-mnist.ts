// Fills a project with the subset of Fashion-MNIST that is served beside the page.
import { edit, project, projectStatus } from '../project/current.js';
import { forgetSteps } from '../project/history.js';
import type { Batch } from '../project/project.js';
import { picturesIn, toBatches } from './batches.js';
import type { Picture } from './images.js';

let loading: Promise<Batch[][]> | undefined;

async function fetchPart(name: string, isHeld: boolean): Promise<Batch[]> {
  const { readData } = await import('convlet/data');
  const url = (kind: string) => new URL(`data/fashion-mnist/${name}-${kind}-ubyte.gz`, document.baseURI);
  const { inputs, targets } = await readData([url('images-idx3'), url('labels-idx1')]);
  const pictures = picturesIn(inputs.data as Picture['data'], inputs.shape);
  return toBatches(pictures.map((picture, at) => ({ picture, classId: (targets as Int32Array)[at], isHeld })));
}

/** A failed load is forgotten, so that the next call tries again. */
export async function ensureBundledData(): Promise<void> {
  if (!project.value.awaitsBundledData) return;
  const { openCount } = projectStatus.value;
  loading ??= Promise.all([fetchPart('train', false), fetchPart('t10k', true)]).finally(() => (loading = undefined));
  const parts = await loading;
  if (openCount !== projectStatus.value.openCount || !project.value.awaitsBundledData) return;
  edit({ awaitsBundledData: false, batches: [...parts.flat(), ...project.value.batches] });
  forgetSteps();
}
