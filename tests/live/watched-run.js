// Starts `convlet train --watch` on a small data set, to train until it is stopped.
import { convlet } from '../cli/convlet.js';
import { folderOf, idx, range } from '../data/files.js';

export const LABELS = ['<img src=x onerror=alert(1)>', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j'];
export const SAMPLES = 200;

/** Gives `{ address, stop }`, or `{ outcome }` if the command ended without printing an address. */
export function startWatchedRun(flags = ['--watch']) {
  const files = {
    'train-images-idx3-ubyte': idx(
      [SAMPLES, 28, 28],
      range(SAMPLES * 28 * 28).map((i) => (i * i) % 251),
    ),
    'train-labels-idx1-ubyte': idx(
      [SAMPLES],
      range(SAMPLES).map((i) => i % LABELS.length),
    ),
  };
  const folder = folderOf({ ...files, 'labels.txt': LABELS.join('\n') });
  const args = ['train', ...flags, ...Object.keys(files), '--preset', 'lenet', '--epochs', '100000', '--threads', '1'];
  return new Promise((resolve) => {
    const ended = convlet(folder, [...args, '--labels', 'labels.txt', '--json'], (text, child) => {
      const [, address] = /Watch at (\S+)\n/.exec(text) ?? [];
      if (address) resolve({ address, stop: () => (child.killed || child.kill('SIGINT'), ended) });
    });
    void ended.then((outcome) => resolve({ outcome }));
  });
}
