// Finds each layer's weights among the stored ones, which every writer names in its own way.
import { describe } from '../../checks/check.js';
import { invalid } from '../../translation/faults.js';
import type { Entry } from './topology.js';

/** Where a layer lies. */
export interface Place {
  /** Its name, behind those of the models that it is nested in. */
  path: string[];
  /** A .keras file does without names: it numbers the layers of each class, as in "layers/conv2d_1". */
  folder: string;
  /** Whether it is what a TimeDistributed wraps, whose name may then stand for its own. */
  isWrapped?: boolean;
}

/** Keras's own rule, by which PReLU becomes p_re_lu. */
const folderName = (className: string): string =>
  className
    .replace(/(.)([A-Z][a-z]+)/g, '$1_$2')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase();

/** The place of each of the entries within `outer`. */
export function placesIn({ className, inner }: Entry, { path, folder }: Place): Map<Entry, Place> {
  const counts = new Map<string, number>();
  return new Map(
    inner.map((entry) => {
      const [stem, isWrapped] = [folderName(entry.className), className === 'TimeDistributed'];
      const number = counts.get(stem) ?? 0;
      counts.set(stem, number + 1);
      const own = isWrapped ? 'layer' : `layers/${stem}${number > 0 ? `_${number}` : ''}`;
      return [entry, { path: [...path, entry.name], folder: `${folder}${own}/`, isWrapped }];
    }),
  );
}

/** Without what tells nothing: a recurrent layer's cell, and the rest of the name of a Bidirectional's half. */
const simplified = (name: string): string =>
  name
    .replaceAll('\\', '/')
    .replaceAll('_layer_checkpoint_dependencies/', 'layers/')
    .replace(/\/(\w*_)?cell(_\d+)?(?=\/)/, '')
    .replace(/\/(forward|backward)_[^/]*(?=\/)/, '/$1');

/** A .keras file holds these beside the layers' weights. */
const TRAINING_STATE = /^(optimizer|metrics|_?compile\w*|_?loss\w*)[/\\].*vars[/\\]\d+$|seed_generator/;

export class WeightNames {
  /** The stored name for each name and for its simple form. */
  readonly #stored = new Map<string, string>();
  /** For each ending of those, from a slash on; null if several share it. */
  readonly #byEnding = new Map<string, string | null>();
  readonly #unused: Set<string>;

  constructor(names: string[]) {
    for (const name of names) this.#stored.set(simplified(name), name);
    for (const name of names) this.#stored.set(name, name);
    for (const [form, name] of this.#stored) {
      const parts = form.split('/').slice(-8);
      for (let start = 1; start < parts.length - 1; start++) {
        const ending = parts.slice(start).join('/');
        this.#byEnding.set(ending, !this.#byEnding.has(ending) || this.#byEnding.get(ending) === name ? name : null);
      }
    }
    this.#unused = new Set(names.filter((name) => !TRAINING_STATE.test(name)));
  }

  /**
   * Writers put all, some or none of the enclosing models' names before a layer's, and some number the weights.
   * `position` counts those of the layer, or of the part that the role starts with.
   */
  find({ path, folder, isWrapped }: Place, roles: string[], position: number): string {
    const part = roles[0].slice(0, roles[0].lastIndexOf('/') + 1);
    const paths = isWrapped ? [path, path.slice(0, -1)] : [path];
    const candidates = [...roles, `${part}${position}`].flatMap((role) =>
      paths.flatMap((names) => names.map((_, skipped) => [...names.slice(skipped), role].join('/'))),
    );
    const name = [
      ...[`${folder}${part}vars/${position}`, ...candidates].map((candidate) => this.#stored.get(candidate)),
      ...candidates.map((candidate) => this.#byEnding.get(candidate)),
    ].find((found) => typeof found === 'string');
    if (name === undefined) throw invalid(`The weights lack ${describe(`${path.at(-1)}/${roles[0]}`)}.`);
    this.#unused.delete(name);
    return name;
  }

  requireAllUsed(): void {
    if (this.#unused.size > 0) throw invalid(`No layer takes the weights ${describe([...this.#unused].slice(0, 8))}.`);
  }
}
