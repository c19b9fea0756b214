// Checks that the labels and the task that were stated for a model fit its graph.
import type { NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import { outputSample, taskUnder } from './task.js';
import { PREFIX, type Traits } from './traits.js';

export function requireTraitsFit(facts: NetworkFacts, { labels, task }: Traits): void {
  const sample = outputSample(facts);
  const units = sample?.at(-1);
  // A saved detector's last axis holds more than classes. Its labels were counted before it was saved.
  const areStored = facts.formatVersion > 0 && facts.metadata.get(`${PREFIX}labels`) === JSON.stringify(labels);
  if (labels && !areStored && units && labels.length !== Math.max(units, 2)) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `There are ${labels.length} labels, but the last layer's ${units} outputs stand for ${Math.max(units, 2)} classes.`,
    );
  }
  const refuse = (reason: string): never => {
    throw new ConvletError('INVALID_OPTION', `The task is '${task}', but the model ${reason}.`);
  };
  if (task && task !== 'map' && taskUnder(facts, undefined, sample) === 'map')
    refuse("gives an image, which is a 'map'");
  if (task === 'map' && sample && sample.length > 0 && sample.length !== 3) refuse('gives no image');
  if (task === 'tags' && facts.outputs[0].closingActivation === 'softmax')
    refuse('ends in a softmax, which picks one class');
}
