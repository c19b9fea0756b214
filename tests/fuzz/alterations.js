// Arbitraries that damage good files a little, so that a parser gets far into them.
import fc from 'fast-check';

const place = fc.noBias(fc.nat());
const edits = (edit) => fc.array(edit, { minLength: 1, maxLength: 4 });

const byteEdit = fc.record({
  at: place,
  // Headers and directories lie at a file's ends.
  near: fc.constantFrom('anywhere', 'anywhere', 'start', 'end'),
  kind: fc.constantFrom('set', 'set', 'set', 'insert', 'delete', 'cut'),
  bytes: edits(fc.oneof(fc.constantFrom(0, 1, 255, 128, ...Buffer.from('\n",;#.-9e')), fc.nat(255))),
});

function editBytes(file, { at, near, kind, bytes }) {
  const start = { anywhere: at % (file.length + 1), start: at % 64, end: Math.max(file.length - (at % 64), 0) }[near];
  const removed = { set: bytes.length, insert: 0, delete: bytes.length, cut: file.length }[kind];
  const added = ['set', 'insert'].includes(kind) ? bytes : [];
  return Buffer.concat([file.subarray(0, start), Buffer.from(added), file.subarray(start + removed)]);
}

/** One of `files` with a few bytes changed, added or removed. */
export const alteredBytes = (...files) =>
  fc
    .tuple(fc.constantFrom(...files), edits(byteEdit))
    .map(([file, changes]) => new Uint8Array(changes.reduce(editBytes, file)));

// JSON.parse reads these, but JSON.stringify cannot write them.
const VERBATIM = { '"(deep)"': '['.repeat(20_000) + ']'.repeat(20_000), '"(infinite)"': '1e999' };

// No size lies between small and refused, where a valid model would merely be slow.
const NUMBERS = [0, -1, 1, 2, 3, 4, 17, 0.5, -0.5, 2 ** 29, 2 ** 31, 2 ** 32, 2 ** 53, 1e300];
const oddValue = fc.oneof(
  fc.constantFrom(...NUMBERS),
  fc.constantFrom(null, true, false, '', 'x', '__proto__', 'constructor', '\ud800', '(deep)', '(infinite)'),
  fc.constantFrom([], [[]], [null], [1, 1], {}, { toString: 0, valueOf: 0 }, { length: 2 ** 32 }),
);

const jsonEdit = fc.record({
  at: place,
  from: place,
  kind: fc.constantFrom('set', 'set', 'number', 'number', 'copy', 'namesake', 'delete', 'repeat'),
  value: oddValue,
});

/** Every `[parent, key]` below `value`. */
const slotsOf = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])])
    : [];

function editJson(holder, { at, from, kind, value }) {
  const slots = slotsOf(holder);
  const pick = (number, suits) => {
    const suitable = slots.filter(suits);
    return suitable[number % suitable.length] ?? slots[0];
  };
  const [parent, key] = pick(at, ([other, name]) => kind !== 'number' || typeof other[name] === 'number');
  const [source, name] = pick(from, ([, other]) => kind !== 'namesake' || other === key);
  if (kind === 'set') parent[key] = structuredClone(value);
  else if (kind === 'number') parent[key] = NUMBERS[from % NUMBERS.length];
  else if (kind === 'copy' || kind === 'namesake') parent[key] = structuredClone(source[name]);
  else if (Array.isArray(parent)) parent.splice(key, 1, ...(kind === 'repeat' ? [parent[key], parent[key]] : []));
  else if (parent !== holder) delete parent[key];
  return holder;
}

/** The text of one of `documents` with a few values replaced, moved, repeated or removed. */
export const alteredJson = (...documents) =>
  fc.tuple(fc.constantFrom(...documents), edits(jsonEdit)).map(([document, changes]) => {
    // Through text, so that no two slots share an object.
    const holder = changes.reduce((whole, edit) => JSON.parse(JSON.stringify(editJson(whole, edit))), {
      document: structuredClone(document),
    });
    return JSON.stringify(holder.document).replace(/"\((deep|infinite)\)"/g, (mark) => VERBATIM[mark]);
  });
