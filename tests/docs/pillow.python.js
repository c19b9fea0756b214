// The Python sample of docs/data.md gives the very bytes that Convlet feeds a model.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ensurePython } from '../../tools/setup/python.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { samplesIn } from './pages.js';

const python = await ensurePython();
const { readData } = await importPackage('data');

const GIVENS = `
import sys, numpy as np
from PIL import Image, ImageOps
path, (height, width, channels) = sys.argv[1], map(int, sys.argv[2:])
`;

for (const { place, code } of samplesIn('python')) {
  test(`${place} gives Convlet's pixels`, { skip: skipWithoutFixtures() }, async () => {
    const path = fixturePath('photos/chelsea.png');
    for (const channels of [1, 3]) {
      const shape = [20, 31, channels];
      const script = `${GIVENS}${code}sys.stdout.buffer.write(pixels.tobytes())`;
      const { inputs } = await readData([new File([readFileSync(path)], 'cat/1.png')], { shape, labels: ['cat'] });
      assert.deepEqual([...execFileSync(python, ['-c', script, path, ...shape.map(String)])], [...inputs.data]);
    }
  });
}
