import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderOf } from '../data/files.js';
import { load } from '../support/disposal.js';
import { recorded } from '../tfjs/models.js';
import { convlet } from './convlet.js';

const { model, weights } = recorded.cases['nested and shared'];
const folder = folderOf({
  'web/model.json': model,
  'web/weights.bin': Buffer.from(weights, 'base64'),
  'labels.txt': 'a\nb\nc\nd\n',
  'odd.json': model.replaceAll('"Dense"', '"Novel"'),
});
const run = (line) => convlet(folder, line.split(' '));

test('convert writes one ONNX file with the stated labels and preprocessing, and overwrites none unasked', async () => {
  const { code, stdout } = await run('convert web out.onnx --labels labels.txt --preprocessing unit');
  assert.equal(code, 0);
  assert.match(stdout, /Wrote out\.onnx .*\nInputs: input .*5.*5.*2/);
  const { labels, preprocessing } = await load(join(folder, 'out.onnx'));
  assert.deepEqual([labels, preprocessing.scale], [[...'abcd'], 1 / 255]);

  for (const [line, exit, message] of [
    ['convert web out.onnx', 2, /out\.onnx exists.*--force/],
    ['convert out.onnx web/model.json --force', 2, /must end in \.onnx/],
    ['convert odd.json odd.onnx', 1, /\(Novel\): this kind of layer/],
  ]) {
    const { code, stderr } = await run(line);
    assert.equal(code, exit);
    assert.match(stderr, message);
  }
});
