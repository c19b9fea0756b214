// Reads and sets a model's weights by name.
import { describe, plainObject, suggest } from '../checks/check.js';
import { checkTensor, findNonFinite, kindOf, shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import type { FloatTensor } from '../types.js';

export const weightKeys = ({ facts }: Core): string[] => facts.parameters.map(({ layer, role }) => `${layer}/${role}`);

export async function getWeights(core: Core): Promise<Record<string, FloatTensor>> {
  const { parameters } = core.facts;
  const values = await core.link.ask('weights', parameters.length);
  return Object.fromEntries(
    weightKeys(core).map((name, index) => [name, { data: values[index], shape: [...parameters[index].shape] }]),
  );
}

export async function setWeights(core: Core, given: unknown): Promise<void> {
  const names = weightKeys(core);
  const changes = Object.entries(plainObject(given, 'setWeights: weights')).map(
    ([name, value]): [number, Float32Array] => {
      const index = names.indexOf(name);
      const where = `setWeights: ${describe(name)}`;
      if (index < 0)
        throw new ConvletError('INVALID_OPTION', `${where} is not one of the model's weights. ${suggest(name, names)}`);
      const { data, shape } = checkTensor(value, where);
      const expected = shapeText(core.facts.parameters[index].shape);
      if (shapeText(shape) !== expected)
        throw new ConvletError('SHAPE_MISMATCH', `${where} has the shape ${shapeText(shape)}, but needs ${expected}.`);
      if (kindOf(data) !== 'Float32Array' || findNonFinite(data as Float32Array) >= 0) {
        throw new ConvletError('INVALID_DATA', `${where} must be a Float32Array of finite numbers.`);
      }
      return [index, (data as Float32Array).slice()];
    },
  );
  const { link, traits } = core;
  await link.turn(() => {
    traits.stopping = undefined;
    return link.call('setWeights', changes);
  });
  for (const watcher of link.watchers) watcher.onWeightsChange(false);
}
