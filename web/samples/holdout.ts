// Decides which new samples are held back for validation.
import type { Batch } from '../project/project.js';

const HELD_SHARE = 0.2;
const FEWEST_LEARNT = 3;

/** The frames of a recording are nearly alike, so all or none of them are held back. They all have one class. */
export function chooseHeld(batches: readonly Batch[], classIds: readonly number[], isRecording: boolean): boolean[] {
  const tallies = new Map(classIds.map((id) => [id, { learnt: 0, held: 0 }]));
  for (const batch of batches) {
    batch.classIds.forEach((id, index) => {
      const tally = tallies.get(id);
      if (tally) tally[batch.held[index] ? 'held' : 'learnt']++;
    });
  }
  function place(id: number, count: number): boolean {
    const tally = tallies.get(id)!;
    const canSpare = tally.learnt >= Math.max(FEWEST_LEARNT, count / 2);
    const isHeld = canSpare && tally.held < HELD_SHARE * (tally.learnt + tally.held);
    tally[isHeld ? 'held' : 'learnt'] += count;
    return isHeld;
  }
  if (!isRecording) return classIds.map((id) => place(id, 1));
  return Array<boolean>(classIds.length).fill(place(classIds[0], classIds.length));
}
