// Which contestants take part in a workload, and in how many of its rounds.
import { CONTESTANTS, isSoftwareDriver } from './contestants.js';

/** A software driver takes seconds over a step of even a small network. */
const SOFTWARE_TURNS = 2;

export function canRun(name, { kind, without = [], tflite, newSinceRelease }) {
  const { kinds, isReleased, readsTflite } = CONTESTANTS[name];
  if (!kinds.includes(kind) || without.includes(name)) return false;
  return !(isReleased && newSinceRelease) && !(readsTflite && !tflite);
}

/** Returns `{ name, turns }` for each. With `sparesSoftware`, a software driver gets few turns of `small` work. */
export function lineUp(workload, machine, { contestants, rounds, sparesSoftware }) {
  const turns = Math.min(rounds, workload.mostTurns ?? rounds);
  return contestants
    .filter((name) => canRun(name, workload))
    .flatMap((name) => {
      const { gpu } = CONTESTANTS[name];
      if (!(sparesSoftware && gpu && isSoftwareDriver(machine[`${gpu}Driver`]))) return { name, turns };
      return workload.small ? { name, turns: Math.min(turns, SOFTWARE_TURNS) } : [];
    });
}
