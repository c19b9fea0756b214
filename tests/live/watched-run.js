// Starts `convlet train --watch` on a small data set, to train until it is stopped.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { convlet } from '../cli/convlet.js';

export const LABELS = ['<img src=x onerror=alert(1)>', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j'];
export const SAMPLES = 200;

function idx(shape, value) {
  const header = Buffer.from([0, 0, 8, shape.length, ...shape.flatMap((size) => [0, 0, 0, size])]);
  return Buffer.concat([header, Uint8Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => value(i))]);
}

/** Gives `{ address, stop }`, or `{ outcome }` if the command ended without printing an address. */
export function startWatchedRun(flags = ['--watch']) {
  const folder = mkdtempSync(join(tmpdir(), 'convlet-watch-'));
  const files = {
    'train-images-idx3-ubyte': idx([SAMPLES, 28, 28], (i) => (i * i) % 251),
    'train-labels-idx1-ubyte': idx([SAMPLES], (i) => i % LABELS.length),
  };
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
  writeFileSync(join(folder, 'labels.txt'), LABELS.join('\n'));
  const args = ['train', ...flags, ...Object.keys(files), '--preset', 'lenet', '--epochs', '100000', '--threads', '1'];
  return new Promise((resolve) => {
    const ended = convlet(folder, [...args, '--labels', 'labels.txt', '--json'], (text, child) => {
      const [, address] = /Watch at (\S+)\n/.exec(text) ?? [];
      if (address) resolve({ address, stop: () => (child.killed || child.kill('SIGINT'), ended) });
    }).finally(() => rmSync(folder, { recursive: true }));
    void ended.then((outcome) => resolve({ outcome }));
  });
}
