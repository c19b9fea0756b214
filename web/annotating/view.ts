// Which part of a photo a stage shows.
import type { Size } from '../samples/masks.js';

export type Point = [x: number, y: number];

const MOST_ZOOM = 16;

export interface View {
  /** At 1 the whole photo fits. */
  zoom: number;
  /** The point of the photo that lies in the middle of the stage, as shares of its sides. */
  centre: Point;
}

export const WHOLE_PHOTO: View = { zoom: 1, centre: [0.5, 0.5] };

export const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);

export const within = ([x, y]: Point, { width, height }: Size): Point => [clamp(x, 0, width), clamp(y, 0, height)];

/** A view of one photo on one stage. Points on the stage are in CSS pixels from its corner. */
export class Projection {
  readonly view: View;
  /** Stage pixels for one of the photo. */
  readonly scale: number;
  readonly #photo: Size;
  readonly #stage: Size;

  constructor({ zoom, centre }: View, photo: Size, stage: Size) {
    [this.#photo, this.#stage] = [photo, stage];
    const own = clamp(zoom, 1, MOST_ZOOM);
    this.scale = own * Math.min(stage.width / photo.width, stage.height / photo.height) || 1;
    // The photo leaves no gap at an edge of the stage that it could fill.
    const keptIn = (share: number, side: keyof Size): number => {
      const margin = Math.min(stage[side] / (2 * this.scale * photo[side]), 0.5);
      return clamp(share, margin, 1 - margin);
    };
    this.view = { zoom: own, centre: [keptIn(centre[0], 'width'), keptIn(centre[1], 'height')] };
  }

  toStage([x, y]: Point): Point {
    const [across, down] = this.view.centre;
    return [
      this.#stage.width / 2 + (x - across * this.#photo.width) * this.scale,
      this.#stage.height / 2 + (y - down * this.#photo.height) * this.scale,
    ];
  }

  toPhoto([x, y]: Point): Point {
    const [left, top] = this.toStage([0, 0]);
    return [(x - left) / this.scale, (y - top) / this.scale];
  }

  /** The view, `factor` times as close, that has the photo's point `held` at `onStage`. */
  moved(held: Point, onStage: Point, factor = 1): View {
    const { view, scale } = new Projection({ ...this.view, zoom: this.view.zoom * factor }, this.#photo, this.#stage);
    const shareOf = (axis: number, side: keyof Size): number =>
      (held[axis] - (onStage[axis] - this.#stage[side] / 2) / scale) / this.#photo[side];
    return { zoom: view.zoom, centre: [shareOf(0, 'width'), shareOf(1, 'height')] };
  }

  /** The nearest view in which this point of the photo can be seen. */
  showing(point: Point): View {
    return this.moved(point, within(this.toStage(point), this.#stage));
  }
}
