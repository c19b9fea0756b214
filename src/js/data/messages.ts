// Wording that the readers share.
import { ConvletError } from '../errors.js';

export const invalidData = (message: string, cause?: unknown) => new ConvletError('INVALID_DATA', message, { cause });

export const quote = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}...` : text);

/** The first few, and how many more. */
export function listSome(items: readonly string[], shown = 6): string {
  const rest = items.length > shown ? ` and ${items.length - shown} more` : '';
  return items.slice(0, shown).join(', ') + rest;
}
