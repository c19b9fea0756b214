// The variables that a sample may use without declaring them, and a way to run it among them. It runs in pages too.
import { colouredNoise, stateful } from '../support/models.js';

const SIDE = 28;

const noise = (count, channels) => colouredNoise(count, { input: [SIDE, SIDE, channels] });
const description = () => stateful({ input: [SIDE, SIDE, 3], labels: ['red', 'green', 'blue'] });
const photo = (shade) => ({ data: new Uint8Array(4 * 8 * 8).fill(shade), width: 8, height: 8 });
const attached = (tag) => document.body.appendChild(document.createElement(tag));

function drawing(shape = 0) {
  const canvas = Object.assign(attached('canvas'), { width: 64, height: 64 });
  const context = canvas.getContext('2d');
  if (shape === 0) context.arc(32, 32, 20, 0, 2 * Math.PI);
  else context.rect(12, 12, 40, 40);
  context.stroke();
  return canvas;
}

async function playingVideo() {
  const video = attached('video');
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
  await video.play();
  return video;
}

const ANYWHERE = {
  description,
  model: ({ sequential }) => sequential(description()),
  data: () => noise(12, 3),
  inputs: () => noise(30, 1).inputs,
  targets: (_, code) => noise(/\bphotos\b/.test(code) ? 3 : 30, 1).targets,
  photos: () => [64, 128, 192].map(photo),
  url: async ({ sequential }) => (await sequential(description())).save(),
  curve: () => [],
};

/** A sample that names one of these runs in a page, and any other under Node. */
const IN_PAGES = {
  canvas: () => drawing(),
  canvases: () => [0, 1, 1, 0].map(drawing),
  sketch: () => drawing(),
  context: () => drawing().getContext('2d'),
  file: () => new Promise((resolve) => drawing().toBlob(resolve)),
  caption: () => attached('p'),
  video: playingVideo,
};

/** Leaves out comments, strings, properties and the sample's own declarations. */
function uses(code, name) {
  const bare = code.replace(/\/\/.*|'.*?'/g, '');
  const isDeclared = new RegExp(`^const ${name}\\b`, 'm').test(bare);
  return !isDeclared && new RegExp(`(?<![.\\w])${name}\\b(?!:)`).test(bare);
}

export const needsPage = (code) => [...Object.keys(IN_PAGES), 'document'].some((name) => uses(code, name));

/**
 * Runs the module at `url`, whose text is `code`. It fails if it throws, reports an error, logs `undefined` (as a
 * renamed field would), or has a caption and never writes to it.
 */
export async function runSample(convlet, code, url) {
  const faults = [];
  console.error = (...values) => faults.push(values.join(' '));
  console.log = (...values) => values.includes(undefined) && faults.push(`It logs ${values.map(String).join(' ')}`);
  // A page shows its imports once, in its first sample.
  Object.assign(globalThis, convlet);
  for (const [name, make] of Object.entries({ ...ANYWHERE, ...IN_PAGES })) {
    if (uses(code, name)) globalThis[name] = await make(convlet, code);
  }
  await import(url);
  while (globalThis.caption?.textContent === '' && faults.length === 0) await new Promise(requestAnimationFrame);
  if (faults.length > 0) throw new Error(faults.join('\n'));
}
