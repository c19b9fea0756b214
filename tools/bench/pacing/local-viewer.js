// A page that trains lenet on one thread, watched and unwatched in turns, in Chromium.
import { inArena } from '../arena.js';
import { PAGE_FPS, TURNS } from './targets.js';

/** Runs in the page. The viewer paints every layer, and draws on the probe about ten times a second. */
async function trainInTurns({ rounds, turnMs, pageFps }) {
  const { presets, sequential } = await import('/dist/index.js');
  const { readData } = await import('/dist/data.js');
  const { drawTiles, watchTraining } = await import('/dist/live.js');
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const newCanvas = () => document.body.appendChild(document.createElement('canvas'));

  const data = await readData(
    ['images-idx3', 'labels-idx1'].map((name) => `/data/fashion-mnist/train-${name}-ubyte.gz`),
  );
  const model = await sequential(
    { input: [28, 28, 1], layers: presets.lenet(10), seed: 1 },
    { backend: 'wasm', threads: 1 },
  );
  const stop = new AbortController();
  let onReport = () => {};
  const onProgress = ({ step }) => onReport({ step, at: performance.now() });
  const fit = model.fit(data, { epochs: 1000, batchSize: 32, signal: stop.signal, onProgress });
  const nextReport = () => Promise.race([fit, new Promise((resolve) => (onReport = resolve))]);
  async function timeSteps() {
    const first = await nextReport();
    await sleep(turnMs);
    const last = await nextReport();
    return (1000 * 32 * (last.step - first.step)) / (last.at - first.at);
  }

  const probe = Object.assign(newCanvas(), { width: 112, height: 112 });
  const pen = probe.getContext('2d');
  pen.fillRect(0, 0, 112, 112);
  pen.strokeStyle = '#fff';
  const canvases = [];
  function onFrame({ layers }) {
    const tensors = layers.flatMap(({ filters, maps }) => [filters, maps]).filter(Boolean);
    tensors.forEach((tensor, index) => {
      const { data, width, height } = drawTiles(tensor);
      canvases[index] ??= Object.assign(newCanvas(), { width, height });
      canvases[index].getContext('2d').putImageData(new ImageData(data, width, height), 0, 0);
    });
  }
  async function watchedTurn(maxFps = 60) {
    const view = watchTraining(model, { probe, onFrame, maxFps });
    const strokes = setInterval(() => {
      pen.strokeRect(100 * Math.random(), 100 * Math.random(), 12, 12);
      view.setProbe(probe);
    }, 97);
    await nextReport();
    view.resetMeasures();
    const watched = await timeSteps();
    clearInterval(strokes);
    view.close();
    const { fps, reactionDelayMs, presentationDelayMs } = view.measures();
    return { watched, fps: fps.mean, reaction: reactionDelayMs.mean, presentation: presentationDelayMs.mean };
  }

  await watchedTurn();
  const turns = [];
  for (let round = 0; round < rounds; round++) {
    const { watched: atPageFps } = await watchedTurn(pageFps);
    turns.push({ atPageFps, alone: await timeSteps(), ...(await watchedTurn()) });
  }
  stop.abort();
  await fit.catch(() => undefined);
  return turns;
}

export function localViewer() {
  return inArena({ webgl: 'none' }, async ({ browser, blankUrl }) => {
    const page = await browser.newPage();
    await page.goto(blankUrl);
    return page.evaluate(trainInTurns, { ...TURNS, pageFps: PAGE_FPS });
  });
}
