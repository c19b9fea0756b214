// What Teachable Machine's export says of its model, in the metadata.json beside it.
import { integer, list, plainObject, string } from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import type { Traits } from '../../model/traits.js';
import type { ModelFiles } from '../../sources/model-files.js';
import { invalid } from '../../translation/faults.js';
import type { Entry } from './topology.js';

/** Its image models are a backbone and a head, each a model of its own. */
const hasItsForm = ({ className, inner }: Entry): boolean =>
  className === 'Sequential' && inner.length > 1 && inner.at(-1)!.className === 'Sequential';

/** The side of the square that its library cuts from an image, unless the metadata state another. */
const USUAL_SIDE = 224;

/** Empty for any other model. A server is asked for the file only if the model has Teachable Machine's form. */
export async function readTeachableMachine(model: Entry, files: ModelFiles): Promise<Partial<Traits>> {
  const bytes = hasItsForm(model) || !files.isRemote ? await files.besideIfAny('metadata.json') : undefined;
  let metadata: Record<string, unknown>;
  try {
    metadata = bytes ? plainObject(parseJson(new TextDecoder().decode(bytes)), 'metadata.json') : {};
  } catch {
    if (!hasItsForm(model)) return {};
    throw invalid('The metadata.json beside it is damaged or cut short.');
  }
  const { tmVersion, packageName = tmVersion && '@teachablemachine/image' } = metadata;
  if (typeof packageName !== 'string' || !packageName.startsWith('@teachablemachine/')) return {};

  // Nothing keeps its users from giving two classes one name.
  const names = list(string, 0, 2 ** 16)(metadata.labels ?? [], 'metadata.json: labels');
  const seen = new Set<string>();
  const labels = names.map((name, index) => (seen.size === seen.add(name).size ? `${name} (${index})` : name));
  const named = { labels: labels.length > 0 ? labels : null };
  if (packageName !== '@teachablemachine/image') return named;
  const side = integer(1, 2 ** 13)(metadata.imageSize ?? USUAL_SIDE, 'metadata.json: imageSize');
  const framing = { filter: 'canvas' as const, shortSide: side, crop: [side, side] };
  return { ...named, preprocessing: { scale: 1 / 127, mean: 1 }, loader: { framing } };
}
