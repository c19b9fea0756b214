// The name and the colour by which a class is shown.
import { BACKGROUND_ID } from '../learning/results.js';
import { project } from '../project/current.js';
import { BACKGROUND } from '../samples/classes.js';
import { useStore } from '../state/store.js';

export type Colour = readonly [red: number, green: number, blue: number];

/** Bright enough to stand out on photos, and to carry black text. */
const COLOURS: Colour[] = [
  [255, 196, 0],
  [0, 214, 255],
  [255, 110, 199],
  [110, 240, 90],
  [255, 130, 60],
  [175, 150, 255],
  [0, 230, 180],
  [255, 120, 120],
  [215, 230, 60],
  [120, 175, 255],
];
const GREY: Colour = [190, 190, 190];

export interface ClassLooks {
  nameOf(classId: number): string;
  colourOf(classId: number): Colour;
}

export const cssColour = (colour: Colour): string => `rgb(${colour.join(' ')})`;

/** A model may still give a class that has been deleted. */
export function useClassLooks(): ClassLooks {
  const classes = useStore(project, (state) => state.classes);
  const placeOf = (classId: number): number => classes.findIndex(({ id }) => id === classId);
  return {
    nameOf: (classId) =>
      classes[placeOf(classId)]?.name ?? (classId === BACKGROUND_ID ? BACKGROUND : 'a deleted class'),
    colourOf: (classId) => COLOURS[placeOf(classId) % COLOURS.length] ?? GREY,
  };
}
