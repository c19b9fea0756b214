// Batch sizes and hints, from measurements on this device.
import { object } from '../checks/check.js';
import { DEVICES } from '../devices/table.js';
import type { Core } from '../model/core.js';
import type { Advice } from '../types.js';
import { hintsFrom } from './hints.js';
import { jobFields, nominalWork } from './nominal-work.js';
import { profile } from './profile.js';

const adviceOptions = object({}, { mode: jobFields.mode, inputShapes: jobFields.inputShapes });

export async function advise(core: Core, given: unknown): Promise<Advice> {
  const { link, facts } = core;
  const { mode = 'training', inputShapes } = adviceOptions(given, 'advise');
  const isBatchFixed = mode === 'inference' && facts.inputs.some(({ shape }) => shape?.[0] !== null);
  const batchSizes = await link.turn(async () =>
    link.call('batchSizes', await nominalWork(core, { mode, inputShapes }, 'advise'), isBatchFixed),
  );
  const measured = await profile(core, { mode, inputShapes });
  const { device } = await DEVICES[measured.backend]();
  return { batchSizes, hints: hintsFrom(measured, device.kernelHint) };
}
