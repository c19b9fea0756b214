// node tools/make-fashion-subset.js [FOLDER]: remakes data/fashion-mnist from the full set in FOLDER.
import { join } from 'node:path';
import { CLASSES, fullSetFolder, readSplit, SIDE, writeSplit } from './data/fashion-mnist.js';
import { main } from './setup/commands.js';
import { root } from './setup/files.js';

const IMAGES_PER_CLASS = { train: 600, t10k: 100 };

await main(() => {
  const source = fullSetFolder(process.argv[2]);
  for (const [split, quota] of Object.entries(IMAGES_PER_CLASS)) {
    const { inputs, targets } = readSplit(source, split);
    const seen = new Array(CLASSES).fill(0);
    const kept = [...targets.keys()].filter((index) => seen[targets[index]]++ < quota);
    const images = kept.map((index) => inputs.data.subarray(index * SIDE * SIDE, (index + 1) * SIDE * SIDE));
    const labels = Uint8Array.from(kept, (index) => targets[index]);
    writeSplit(join(root, 'data/fashion-mnist'), split, Buffer.concat(images), labels);
    console.log(`${split}: ${kept.length} images`);
  }
});
