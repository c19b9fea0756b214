// Tells whether annotations were drawn on the upright photo, as today's tools show it, or on its pixels as stored.
import { invalidData } from '../messages.js';
import type { Pace } from '../pace.js';
import { attempt, type Draft } from './drafts.js';
import { isSameSize, isTurned, NO_TURN, type Size, sizeText, type Turn, turnSize } from './orientation.js';
import { type PhotoHeader, readHeader } from './photo-header.js';

export interface Frame {
  /** Of the upright photo. */
  size: Size;
  /** Of the picture that the annotations were drawn on. */
  drawnOn: Size;
  /** From that picture to the upright one. */
  turn: Turn;
}

export interface SizedDraft extends Draft {
  /** The name of the file that annotates the photo. */
  file?: string;
  /** The size that this file states, or has if it is a mask. */
  statedSize?: Size;
  /** Set for a mask that has been turned by an orientation of its own. */
  isUpright?: boolean;
}

type Way = 'upright' | 'stored';

/** The ways of showing the photo that give the stated size. Most turns by a quarter leave only one. */
function waysThatFit({ statedSize, isUpright }: SizedDraft, { stored, turn }: PhotoHeader): Way[] {
  if (!statedSize) return ['upright'];
  const ways: Way[] = isSameSize(statedSize, turnSize(stored, turn)) ? ['upright'] : [];
  return isTurned(turn) && !isUpright && isSameSize(statedSize, stored) ? [...ways, 'stored'] : ways;
}

/** Where the size cannot tell, as for a photo that is upside down, the set's other turned photos do. */
export async function withFrames<Item extends SizedDraft>(
  drafts: Item[],
  pace: Pace,
): Promise<(Item & { frame?: Frame })[]> {
  const measured: { draft: Item; header?: PhotoHeader; ways: Way[] }[] = [];
  for (const draft of drafts) {
    await pace();
    const { header, error } = draft.error
      ? { header: undefined, error: draft.error }
      : await attempt(async () => ({ header: await readHeader(draft.photo!) }));
    measured.push({ draft: { ...draft, error }, header, ways: header ? waysThatFit(draft, header) : [] });
  }
  const telling = measured.filter(
    ({ draft, header }) => draft.statedSize && !draft.isUpright && header?.turn.transposes,
  );
  const usual = [...new Set(telling.flatMap(({ ways }) => (ways.length === 1 ? ways : [])))];

  return measured.map(({ draft, header, ways }) => {
    if (!header) return draft;
    const size = turnSize(header.stored, header.turn);
    if (ways.length === 0) {
      const sizes = `is for a photo of ${sizeText(draft.statedSize!)}, but ${draft.name} is ${sizeText(size)}`;
      return { ...draft, error: invalidData(`${draft.file} ${sizes}.`) };
    }
    if (ways.length > 1 && usual.length > 1) {
      const doubt = `${draft.name} is turned by its EXIF tag, and ${draft.file} may be for it turned or as stored`;
      return { ...draft, error: invalidData(`${doubt}: the other photos are annotated in both ways.`) };
    }
    const isStored = (ways.length > 1 ? usual[0] : ways[0]) === 'stored';
    return {
      ...draft,
      frame: { size, drawnOn: isStored ? header.stored : size, turn: isStored ? header.turn : NO_TURN },
    };
  });
}
