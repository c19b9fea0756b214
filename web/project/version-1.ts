// Brings a project of format version 1 to the present one. It had no kind, and kept every sample in a batch.
import { identitiesIn } from './hash.js';
import { emptyProject } from './new-projects.js';
import { architectureOf, type Batch, type Checkpoint, type Project, type Run } from './project.js';

export interface Version1 extends Pick<
  Project,
  'name' | 'awaitsBundledData' | 'side' | 'channels' | 'classes' | 'backbone' | 'layers' | 'settings'
> {
  batches: Omit<Batch, 'pixels'>[];
  runs: Omit<Run, 'start'>[];
  checkpoint: Omit<Checkpoint, 'model'> | null;
}

const JUDGED_SAMPLES = 32;

/** Its files lay in a fixed order: the pixels of each batch, and then the checkpoint's `model`. */
export function withReferences<Reference>(
  old: Version1,
  pixelsOf: (batch: Version1['batches'][0], place: number) => Reference,
  model: Reference | undefined,
): Project<Reference> {
  try {
    // Only Fashion-MNIST had a class with the id 0.
    const isExample = old.classes.some(({ id }) => id === 0);
    return {
      ...old,
      kind: 'photos',
      isExample,
      usesLayers: true,
      batches: old.batches.map((batch, place) => ({
        ...batch,
        pixels: pixelsOf(batch, place),
        mayBeShrunk: !isExample,
      })),
      photos: [],
      learntPhotos: [],
      runs: old.runs.map((run) => ({ ...run, start: Math.max(run.goal - old.settings.epochs, 0) })),
      checkpoint: old.checkpoint && model !== undefined ? { ...old.checkpoint, model } : null,
      recipe: emptyProject('photos').recipe,
      trained: null,
      paused: null,
    };
  } catch (cause) {
    throw new Error('one of its lists is missing', { cause });
  }
}

/** The pad added its samples one by one, and they are mostly pure black or white. Photos and recordings are not. */
async function holdsDrawings({ isExample, backbone, batches }: Project): Promise<boolean> {
  if (isExample || backbone) return false;
  const singles = batches.filter(({ classIds }) => classIds.length === 1);
  if (2 * singles.length < batches.reduce((count, { classIds }) => count + classIds.length, 0)) return false;
  const judged = new Blob(singles.slice(0, JUDGED_SAMPLES).map(({ pixels }) => pixels));
  const bytes = new Uint8Array(await judged.arrayBuffer());
  return 2 * bytes.filter((value) => value === 0 || value === 255).length >= bytes.length;
}

/** A sample could come in twice. A held copy of one that is learnt from would flatter the score, so it is learnt too. */
async function withoutHeldCopies(batches: Batch[]): Promise<Batch[]> {
  const identities: string[][] = [];
  for (const { pixels, classIds } of batches) identities.push(await identitiesIn(pixels, classIds.length));
  const learnt = new Set(batches.flatMap(({ held }, at) => identities[at].filter((_, index) => !held[index])));
  return batches.map((batch, at) => ({
    ...batch,
    held: batch.held.map((isHeld, index) => isHeld && !learnt.has(identities[at][index])),
  }));
}

/** The part of the migration that needs the pixels. */
export async function finishMigration(project: Project): Promise<Project> {
  const migrated: Project = { ...project, batches: await withoutHeldCopies(project.batches) };
  if (!(await holdsDrawings(project))) return migrated;
  migrated.kind = 'drawings';
  const { checkpoint } = project;
  const isCurrent = checkpoint?.architecture === architectureOf(project);
  return isCurrent ? { ...migrated, checkpoint: { ...checkpoint, architecture: architectureOf(migrated) } } : migrated;
}
