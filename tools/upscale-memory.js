// node tools/upscale-memory.js: how much memory the npm upscaler needs for a 3840x2160 photo. Build the package first.
import { join } from 'node:path';
import { loadUpscaler } from '../dist/tasks.js';
import { root } from './setup/files.js';

const [width, height] = [3840, 2160];
const mebibytes = (bytes) => `${Math.round(bytes / 2 ** 20)} MiB`;

const upscaler = await loadUpscaler(join(root, 'node_modules/@upscalerjs/esrgan-slim/models/x2'));
const data = new Uint8Array(width * height * 4).map((_, at) => (at % 4 === 3 ? 255 : at % 251));
const before = process.memoryUsage.rss();
let tiles;
const result = await upscaler.run({ data, width, height }, { onProgress: ({ total }) => (tiles = total) });
const growth = process.resourceUsage().maxRSS * 1024 - before;
console.log(`${result.width}x${result.height} in ${tiles} tiles, on ${upscaler.model.threads} threads.`);
console.log(
  `Peak resident memory grew by ${mebibytes(growth)}: ${mebibytes(growth - result.data.length)} beside the result.`,
);
await upscaler.dispose();
