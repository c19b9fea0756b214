// Tiles of filters and maps, and their way through a packet.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { packFrame } from '../../build/js/live/remote/pack.js';
import { fromPacket, toPacket, unpackFrame } from '../../build/js/live/remote/packet.js';
import { importPackage } from '../support/package.js';

const { drawTiles } = await importPackage('live');

const tensor = (shape, ...values) => ({ shape, data: Float32Array.from(values) });

/** A gap is a space, black is 0, amber + and blue -. */
function sketch({ data, width, height }) {
  const sign = ([red, , blue, alpha]) => (alpha === 0 ? ' ' : '-0+'[1 + Math.sign(red - blue)]);
  const at = (x, y) => sign(data.subarray(4 * (y * width + x)));
  return Array.from({ length: height }, (_, y) => Array.from({ length: width }, (_, x) => at(x, y)).join(''));
}

test('each channel is a tile', () => {
  const maps = tensor([1, 2, 3], 1, 0, -1, 0, -1, 1);
  assert.deepEqual(sketch(drawTiles(maps, { columns: 2 })), ['+0 0-', '     ', '-+   ']);
  assert.deepEqual(sketch(drawTiles(tensor([4], 2, 0, -2, NaN))), ['+0-0']);
  assert.throws(() => drawTiles(maps, { columns: 0 }), { code: 'INVALID_OPTION' });
});

test('a filter shows its strongest input, or its colour if it has three', () => {
  assert.deepEqual(sketch(drawTiles(tensor([1, 1, 2, 2], 1, 3, -2, -1))), ['-+']);
  assert.deepEqual([...drawTiles(tensor([1, 1, 3, 1], 1, 0, -1)).data], [254, 127, 0, 255]);
});

test('only a large frame on a slow link is compressed, and every frame arrives unchanged', async () => {
  const picture = (side) => ({
    width: side,
    height: side,
    data: Uint8Array.from({ length: 4 * side * side }, (_, i) => i % 7),
  });
  const numbers = { id: 1, input: 0, skipped: 0, startedAt: 1, madeAt: 2, sentAt: 3 };
  for (const [side, bytesPerSecond, isDeflated] of [
    [256, 1e6, true],
    [256, 1e9, false],
    [8, 1e6, false],
  ]) {
    const frame = { caption: { label: 'größer' }, pictures: [picture(3), picture(side)] };
    const packet = toPacket({
      type: 'frame',
      ...numbers,
      metrics: [],
      payload: await packFrame(frame, bytesPerSecond),
    });
    assert.equal(packet.length < 4 * side * side, isDeflated);
    assert.deepEqual(await unpackFrame(fromPacket(packet).payload), frame);
  }
});
