// What the readers refuse, and how they say so.
import { MAX_TENSOR_BYTES } from '../bridge/image-tensors.js';
import { ConvletError } from '../errors.js';

/** Of one file that is read whole, packed or unpacked, and of the result. */
export const MAX_BYTES = MAX_TENSOR_BYTES;
/** Of all files in a zip together, which are unpacked one at a time. */
export const MAX_UNPACKED_ZIP_BYTES = 2 ** 36;
export const MAX_FILES = 2_000_000;
export const MAX_FOLDER_DEPTH = 32;
export const MAX_CLASSES = 65_536;
export const MAX_RANK = 8;

/** `subject` reads as "x.npy holds", and `unit` as "bytes". */
export function checkLimit(subject: string, amount: number, limit: number, unit: string): void {
  if (amount <= limit) return;
  throw new ConvletError('LIMIT_EXCEEDED', `${subject} ${amount} ${unit}, and the limit is ${limit}.`);
}
