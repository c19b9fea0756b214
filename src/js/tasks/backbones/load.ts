// Opens a backbone as a model, for those who put their own head on it.
import { whileEngineStarts } from '../../bridge/connection.js';
import { type Check, integer, object } from '../../checks/check.js';
import { cores } from '../../model/core.js';
import type { Model } from '../../types.js';
import { inputSize, sharedFields, sizeField } from '../open.js';
import type { BackboneName, BackboneOptions, TaskSource } from '../types.js';
import { readBackbone } from './open.js';

const USUAL_SIDE = 224;

const sides: Check<number[]> = (value, where) =>
  sizeField(typeof value === 'number' ? [integer(1)(value, where), value] : value, where);
const backboneOptions = object({}, { ...sharedFields, size: sides });

export async function loadBackbone(source: BackboneName | TaskSource, options: BackboneOptions = {}): Promise<Model> {
  const { size, ...checked } = backboneOptions(options, 'loadBackbone');
  const [height, width] = size ?? [USUAL_SIDE, USUAL_SIDE];
  return whileEngineStarts(async () => {
    const file = await readBackbone(source, checked);
    const model = await file.open([height, width]);
    if (!size || file.sideStep) return model;
    try {
      const core = cores.get(model)!;
      core.traits.loader = { ...core.traits.loader, size };
      // This refuses a size that the file contradicts.
      inputSize(core);
      return model;
    } catch (error) {
      await model.dispose();
      throw error;
    }
  });
}
