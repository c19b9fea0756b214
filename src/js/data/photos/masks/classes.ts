// Settles, once for all masks of a set, which class each of their values or colours stands for.
import { isIndex } from '../../labels.js';
import { checkLimit } from '../../limits.js';
import { invalidData } from '../../messages.js';
import { BACKGROUND, IGNORED, isBackground, type OwnClasses } from '../class-indices.js';
import type { MaskName, MaskNames } from './names.js';
import { GREY, type Tally } from './pixels.js';

/** The codes in all masks. */
export interface MaskCensus {
  withPalette: Map<number, Tally>;
  plain: Map<number, Tally>;
  isLossy: boolean;
  /** The name of the mask with the most codes. */
  example: string;
}

export interface MaskClasses extends OwnClasses {
  /** Null for a pixel to ignore. Throws for a code that has no class; `file` is the mask that holds it. */
  labelOf(code: number, hasPalette: boolean, file: string): string | null;
}

/** Undefined for a colour. */
type NumberOf = (code: number, hasPalette: boolean) => number | undefined;

const FOREGROUND = 'foreground';
const WHITE = 255;
/** VOC draws the pixels to ignore in this colour. */
const VOC_VOID = 0xe0e0c0;
/** Up to here, greys are class numbers even with gaps between them. */
const MOST_SPARSE_NUMBER = 63;
/** Compression and smoothing leave black below the first, and white above the second. */
const [LEAST_MIDDLE, MOST_MIDDLE] = [32, 223];
/** With less of their pixels flat than this, shades or colours lie along edges. */
const LEAST_FLAT_SHARE = 0.25;
/** Lines can be classes, but more thin colours than this are blends. */
const MOST_THIN_CLASSES = 6;

const colourOf = (code: number): number => code & 0xffffff;
const isGrey = (code: number): boolean => colourOf(code) === (code & 255) * GREY;
const hexOf = (code: number): string => `#${colourOf(code).toString(16).padStart(6, '0')}`;
const ascending = (numbers: Iterable<number>): number[] => [...new Set(numbers)].sort((a, b) => a - b);

function areThin(tallies: Tally[]): boolean {
  const total = (key: keyof Tally) => tallies.reduce((sum, tally) => sum + tally[key], 0);
  return total('flat') < LEAST_FLAT_SHARE * total('count');
}

/** A tool that shrinks PNG files gives each a palette of its own, and then only the colours mean anything. */
function indicesAreClasses({ withPalette, plain }: MaskCensus): boolean {
  const [codes, others] = [[...withPalette.keys()], [...plain.keys()]];
  const isOnePalette = new Set(codes.map((code) => code >>> 24)).size === codes.length;
  const blacks = codes.filter((code) => colourOf(code) === 0 && code >>> 24 !== IGNORED);
  const goWithOthers = others.every((code) => code === 0) || (others.every(isGrey) && !codes.every(isGrey));
  return isOnePalette && goWithOthers && (blacks.length === 0 || blacks.includes(0));
}

/** Whether the masks are black and white, with other shades only where an edge is soft. */
function areBlackAndWhite(shades: [number, Tally][], { isLossy, example }: MaskCensus): boolean {
  const middle = shades.filter(([shade]) => shade >= LEAST_MIDDLE && shade <= MOST_MIDDLE).map(([, tally]) => tally);
  const hasWhite = shades.some(([shade]) => shade > MOST_MIDDLE);
  const others = new Set(shades.map(([shade]) => shade).filter((shade) => shade !== 0 && shade !== WHITE));
  if (others.size === 0) return hasWhite;
  if (hasWhite && (middle.length === 0 ? isLossy : (isLossy || others.size > 2) && areThin(middle))) return true;
  if (!isLossy) return false;
  throw invalidData(
    `The masks, such as ${example}, are not black and white, and JPEG has blurred their values. Save them as PNG.`,
  );
}

function refuseBlends(tallies: Tally[], { example }: MaskCensus): void {
  if (tallies.filter((tally) => areThin([tally])).length <= Math.max(MOST_THIN_CLASSES, tallies.length / 2)) return;
  throw invalidData(
    `The masks, such as ${example}, have ${tallies.length} colours, most of them only along edges. Save them with one ` +
      'colour for each class, and resize them without smoothing.',
  );
}

function byNames(
  { file, names, isList }: MaskNames,
  numberOf: NumberOf,
  numbers: number[],
  isBinary: boolean,
): MaskClasses {
  const highest = Math.max(...numbers.filter((number) => number !== WHITE));
  const lacksBackground = isList && !isBackground(names[0].label) && (names.length === 1 || highest === names.length);
  const listed = lacksBackground ? names.map((name) => ({ ...name, number: name.number + 1 })) : names;
  const isZero = ({ colour, number }: MaskName) => (colour ?? number) === 0;
  const background = (listed.find(({ label }) => isBackground(label)) ?? listed.find(isZero))?.label ?? BACKGROUND;
  const labels = [background, ...listed.map(({ label }) => label).filter((label) => label !== background)];
  return {
    labels,
    labelOf(code, hasPalette, mask) {
      const number = numberOf(code, hasPalette);
      const name =
        listed.find(({ colour }) => colour === colourOf(code)) ?? listed.find((other) => other.number === number);
      if (name) return name.label;
      if ((number ?? colourOf(code)) === 0) return background;
      if (isBinary && labels.length === 2) return labels[1];
      if (!isBinary && (number === WHITE || colourOf(code) === VOC_VOID)) return null;
      const value = number === undefined ? `colour ${hexOf(code)}` : `value ${number}`;
      throw invalidData(`${mask} has the ${value}, which ${file} gives no class.`);
    },
  };
}

function byColours(codes: number[]): MaskClasses {
  const labelOf = (code: number) =>
    colourOf(code) === 0 ? BACKGROUND : colourOf(code) === VOC_VOID ? null : hexOf(code);
  return { labels: ascending([0, ...codes.map(colourOf)]).flatMap((colour) => labelOf(colour) ?? []), labelOf };
}

/** Class numbers are their own indices, and beside them 255 is to be ignored. Greys such as 85, 170 and 255 are ranked. */
function byNumbers(numberOf: NumberOf, numbers: number[], areIndices: boolean, given?: readonly string[]): MaskClasses {
  const classes = numbers.filter((number) => number !== 0 && number !== WHITE);
  const highest = classes.at(-1) ?? 0;
  const areOwnIndices = areIndices || highest <= MOST_SPARSE_NUMBER || 2 * classes.length > highest;
  const ignoresWhite = given
    ? !given.includes(String(WHITE)) && (highest > 0 || given.slice(1).every(isIndex))
    : areOwnIndices;
  const own = areOwnIndices ? Array.from({ length: highest }, (_, at) => at + 1) : classes;
  return {
    labels: [BACKGROUND, ...own.concat(numbers.includes(WHITE) && !ignoresWhite ? [WHITE] : []).map(String)],
    firstNumberAt: 0,
    labelOf(code, hasPalette) {
      const number = numberOf(code, hasPalette);
      return number === 0 ? BACKGROUND : number === WHITE && ignoresWhite ? null : String(number ?? hexOf(code));
    },
  };
}

/** `given` are a model's labels. They tell how its training masks were read, which a few test masks may not show. */
function settle(census: MaskCensus, names: MaskNames | undefined, given: readonly string[] | undefined): MaskClasses {
  const usesIndices = census.withPalette.size > 0 && indicesAreClasses(census);
  const shadeOf: NumberOf = (code, hasPalette) =>
    hasPalette && usesIndices ? code >>> 24 : isGrey(code) ? code & 255 : undefined;
  const all = [true, false].flatMap((hasPalette) =>
    Array.from(hasPalette ? census.withPalette : census.plain, ([code, tally]) => ({
      code,
      tally,
      shade: shadeOf(code, hasPalette),
    })),
  );
  const areNumbers = all.every(({ shade }) => shade !== undefined);
  const shades = areNumbers ? all.map(({ shade, tally }): [number, Tally] => [shade!, tally]) : [];
  const isBinary = areBlackAndWhite(shades, census);
  const numberOf: NumberOf = (code, hasPalette) => {
    const shade = areNumbers ? shadeOf(code, hasPalette) : undefined;
    return isBinary && shade !== undefined ? (2 * shade > WHITE ? WHITE : 0) : shade;
  };
  const numbers = isBinary ? [0, WHITE] : ascending(shades.map(([shade]) => shade));

  if (names && (areNumbers || names.names.some(({ colour }) => colour !== undefined)))
    return byNames(names, numberOf, numbers, isBinary);
  if (isBinary && (given?.length ?? 2) === 2) {
    const labels = given ?? [BACKGROUND, FOREGROUND];
    return { labels, labelOf: (code, hasPalette) => labels[numberOf(code, hasPalette) === 0 ? 0 : 1] };
  }
  const areSmallNumbers = areNumbers && numbers.every((number) => number <= MOST_SPARSE_NUMBER || number === WHITE);
  if (!areSmallNumbers && !usesIndices)
    refuseBlends(
      all.map(({ tally }) => tally),
      census,
    );
  const areColours = !areNumbers || given?.some((label) => /^#[0-9a-f]{6}$/.test(label));
  return areColours ? byColours(all.map(({ code }) => code)) : byNumbers(numberOf, numbers, usesIndices, given);
}

export function settleMaskClasses(census: MaskCensus, names?: MaskNames, given?: readonly string[]): MaskClasses {
  const classes = settle(census, names, given);
  checkLimit(`The masks, such as ${census.example}, have`, (given ?? classes.labels).length, IGNORED, 'classes');
  return { ...classes, hasBackground: true };
}
