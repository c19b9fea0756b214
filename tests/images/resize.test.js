import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { loadEngine } from '../support/engine.js';
import { noise } from './pictures.js';

const cases = JSON.parse(readFileSync(new URL('image-cases.json', import.meta.url)));
const engine = await loadEngine();
after(() => engine.PThread.terminateAllThreads());

test('resizing gives the bytes that Pillow gives', () => {
  assert.equal(cases.resize.length, 48);
  for (const { from, to, sha256 } of cases.resize) {
    const digest = createHash('sha256').update(engine.resizePixels(noise(...from), ...to));
    assert.equal(digest.digest('hex').slice(0, 16), sha256, `${from} to ${to}`);
  }
});

test('a red disc on transparency grows without a dark fringe', () => {
  const data = new Uint8Array(16 * 16 * 4);
  for (let i = 0; i < 256; i++) {
    if (Math.hypot((i >> 4) - 7.5, (i & 15) - 7.5) < 6) data.set([255, 0, 0, 255], 4 * i);
  }
  const grown = engine.resizePixels({ data, width: 16, height: 16 }, 64, 64, 4);
  const edge = [];
  for (let at = 0; at < grown.length; at += 4) {
    if (grown[at + 3] > 0 && grown[at + 3] < 255) edge.push(grown[at]);
  }
  assert.ok(edge.length > 100);
  assert.deepEqual(new Set(edge), new Set([255]));
});
