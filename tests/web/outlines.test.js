// The polygons that the page exports for a mask cover exactly its pixels, as pycocotools' rule fills them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { paintRuns, polygonRuns } from '../../build/js/data/photos/regions.js';
import { importFromPage } from './page-module.js';

const { outlinesOf } = await importFromPage('exporting/outlines.ts');

test('any mask comes back from its outlines, with holes and touching corners', () => {
  const size = { width: 9, height: 7 };
  const pixels = fc.array(fc.constantFrom(0, 1, 1, 1, 2), { minLength: 63, maxLength: 63 });
  const comesBack = fc.property(pixels, (values) => {
    const filled = new Uint8Array(values.length);
    for (const { value, corners } of outlinesOf({ ...size, data: Uint8Array.from(values) })) {
      paintRuns(filled, size, polygonRuns(corners.flat(), size), value);
    }
    assert.deepEqual([...filled], values);
  });
  fc.assert(comesBack, { seed: 1, numRuns: 300 });
});
