// The errors of a translation from another format.
import { describe } from '../checks/check.js';
import { ConvletError } from '../errors.js';
import type { Obstacle } from '../types.js';

export const invalid = (message: string): ConvletError => new ConvletError('INVALID_MODEL', message);

/** `what` completes "Convlet lacks". Inside `ImportedGraph.within`, it becomes an `UnsupportedModel`. */
export const unsupported = (what: string): ConvletError => new ConvletError('UNSUPPORTED', what);

/** A name from a file, cut short, with its control characters spelt out. */
export const plainName = (name: string): string => describe(name).slice(1, -1);

function lineOf({ node, operator, reason }: Obstacle): string {
  const place = [node !== null && describe(node), operator !== null && `(${plainName(operator)})`].filter(Boolean);
  return `\n  ${place.length > 0 ? `${place.join(' ')}: ` : ''}${reason}`;
}

/** Lists all that a model needs and Convlet lacks. `inspect` reports the obstacles one by one. */
export class UnsupportedModel extends ConvletError {
  readonly obstacles: Obstacle[];

  constructor(format: string, obstacles: Obstacle[]) {
    const lines = new Map(obstacles.map((obstacle) => [lineOf(obstacle), obstacle]));
    const advice = 'Exporting it to ONNX may help.';
    super('UNSUPPORTED', `The ${format} model needs what Convlet lacks. ${advice}${[...lines.keys()].join('')}`);
    this.obstacles = [...lines.values()];
  }
}
