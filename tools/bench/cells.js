// How the benchmark's tables write numbers.

export const figure = (value) =>
  value.toLocaleString('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const times = (ratio) => `${figure(ratio)}x`;

export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * Rows of text, of which the first has the headings. `columns` maps a heading to the function that gives an item's
 * cell, or something falsy. A column that is empty for all items is left out.
 */
export function tabulate(columns, items) {
  const headings = Object.keys(columns).filter((heading) => items.some(columns[heading]));
  return [headings, ...items.map((item) => headings.map((heading) => columns[heading](item) || ''))];
}

/** What a profile counts on WebGPU. */
export const COUNT_COLUMNS = {
  dispatches: ({ counts }) => counts && String(Math.round(counts.dispatches)),
  'MB on the GPU': ({ counts }) => counts && figure(counts.deviceBytes / 1e6),
  'MB to and from it': ({ counts }) => counts && figure(counts.transferredBytes / 1e6),
  'GPU ms': ({ counts }) => counts && figure(counts.gpuMs),
};
