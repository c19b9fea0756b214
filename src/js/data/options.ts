// Checks the options of the readers.
import * as check from '../checks/check.js';
import { MAX_IMAGE_PIXELS } from '../images/limit.js';
import { labels as distinctNames, targetKind } from '../checks/model.js';
import { checkLimit, MAX_CLASSES } from './limits.js';
import { PARTS } from './parts.js';
import { createDecoder } from './text.js';

const size = check.integer(1, MAX_IMAGE_PIXELS);

const labels: check.Check<string[]> = (value, where) => {
  const names = distinctNames(value, where);
  checkLimit(`${where} has`, names.length, MAX_CLASSES, 'classes');
  return names;
};

const listing = {
  encoding: (value: unknown, where: string) => createDecoder(check.string(value, where)),
  signal: check.signal,
};

const photos = {
  ...listing,
  part: check.oneOf(...PARTS),
  labels,
  twinLabels: check.oneOf('keep', 'merge'),
  onUnreadable: check.callback(),
};

const images = { ...photos, onProgress: check.callback() };

const tables = {
  layout: check.oneOf('nhwc', 'nchw'),
  arrays: check.list(check.string, 2, 2),
  labelColumn: check.satisfying('a heading or a position, or a list of them', (value) => {
    const columns = [value].flat();
    return columns.length > 0 && columns.every((column) => typeof column === 'string' || Number.isInteger(column));
  }),
  inputKind: check.oneOf('pixels', 'values'),
  targetKind,
  header: check.boolean,
};

const kinds = check.list(check.oneOf('classes', 'tags', 'values', 'boxes', 'masks'), 1);

export const checkListOptions = check.object({}, listing);
export const checkPhotoOptions = check.object({}, { ...photos, labelColumn: tables.labelColumn, kinds });
export const checkSurveyOptions = check.object({}, { kinds, signal: check.signal });
export const checkReadOptions = check.object({}, { ...images, ...tables, shape: check.list(size, 1, 3) });
export const checkStreamOptions = check.object(
  { shape: check.list(size, 3, 3) },
  { ...images, pieceSize: check.integer(1) },
);
