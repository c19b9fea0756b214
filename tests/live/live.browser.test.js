// The live views in Chromium: of a worker's training, of the fake camera, and of `convlet train --watch`.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { LABELS, startWatchedRun } from './watched-run.js';

const args = ['--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream'];
const { page, browser, close } = await openBrowser({ args });
after(close);
const limit = { timeout: 120_000 };

for (const backend of ['wasm', 'webgl']) {
  test(`a page watches its worker train on ${backend}, with a canvas as the probe`, limit, async () => {
    const { shown, expected, losses, history } = await page.evaluate(async (backend) => {
      const { presets, sequential } = await import('/dist/index.js');
      const { watchTraining } = await import('/dist/live.js');
      const model = await sequential({ input: [8, 8, 1], layers: presets.tiny(2), seed: 1 }, { backend, threads: 1 });
      const inputs = { data: Uint8Array.from({ length: 64 * 64 }, (_, i) => (i * i) % 251), shape: [64, 8, 8, 1] };
      const probe = new OffscreenCanvas(16, 16);
      Object.assign(probe.getContext('2d'), { fillStyle: '#fff' }).fillRect(2, 2, 8, 5);
      const frames = [];
      const stop = new AbortController();
      const history = [];
      const view = watchTraining(model, { onFrame: (frame) => frames.push(frame), onError: reportError });
      view.setProbe(probe);
      // Training goes on until frames of three different moments have been shown.
      function onProgress({ result }) {
        if (result) history.push(result.loss);
        if (result && new Set(frames.map(({ steps }) => steps)).size > 3) stop.abort();
      }
      const data = { inputs, targets: Array.from({ length: 64 }, (_, i) => i % 2) };
      await model.fit(data, { epochs: 1e6, batchSize: 8, signal: stop.signal, onProgress }).catch((error) => {
        if (!stop.signal.aborted) throw error;
      });
      (await import('/tests/support/placement.js')).assertRanOn(backend, model);
      const losses = () => frames.flatMap(({ epochs }) => epochs.map(({ loss }) => loss));
      const isLast = ({ steps, predictions }) => steps === model.trained.steps && predictions.length > 0;
      while (!isLast(frames.at(-1)) || losses().length < history.length) await new Promise(requestAnimationFrame);
      view.close();
      const { predictions, layers } = frames.at(-1);
      const kernel = (await model.getWeights())[`${layers[0].name}/kernel`];
      const expected = [(await model.classify(probe))[0].probability, ...kernel.data];
      await model.dispose();
      return { shown: [predictions[0].probability, ...layers[0].filters.data], expected, losses: losses(), history };
    }, backend);
    assert.deepEqual(losses, history);
    assert.equal(shown.length, 1 + 72);
    shown.forEach((value, i) => assert.ok(Math.abs(value - expected[i]) < 1e-4, `${value} is not ${expected[i]}`));
  });
}

test('a slow task on the camera gets one frame at a time, and outlives its own failure', limit, async () => {
  const outcome = await page.evaluate(async () => {
    const { watchVideo } = await import('/dist/live.js');
    const video = Object.assign(document.createElement('video'), { muted: true });
    const nextPicture = () => new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    const [given, results, errors] = [[], [], []];
    let [running, mostRunning] = [0, 0];
    async function run(frame) {
      if (given.push(frame) === 2) throw new Error('once');
      mostRunning = Math.max(mostRunning, ++running);
      for (let i = 0; i < 3 && !video.paused; i++) await Promise.race([nextPicture(), paused]);
      running--;
      return frame.width;
    }
    const paused = new Promise((resolve) => (video.onpause = resolve));
    const onResult = (width, frame) => results.push([width, frame.width]);
    // The view starts before the video has a picture.
    const view = watchVideo(video, run, { onResult, onError: ({ message }) => errors.push(message) });
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 160, height: 120 } });
    await video.play();
    while (results.length < 3) await nextPicture();
    video.pause();
    view.refresh();
    while (!view.measures().reactionDelayMs) await new Promise(requestAnimationFrame);
    view.close();
    video.srcObject.getTracks()[0].stop();
    return { results, errors, mostRunning, widths: given.slice(0, 3).map(({ width }) => width), ...view.measures() };
  });
  assert.deepEqual(outcome.results.slice(0, 3).flat(), Array(6).fill(160));
  assert.deepEqual([outcome.errors, outcome.mostRunning], [['once'], 1]);
  assert.deepEqual(outcome.widths, [0, 0, 0], 'frames are closed');
  assert.ok(outcome.framesSkipped > 0);
});

test('the viewer page shows a run, changes its probe, reconnects, and sees it end', limit, async (t) => {
  const run = await startWatchedRun();
  t.after(run.stop);
  const viewer = await browser.newPage();
  const problems = [];
  viewer.on('pageerror', (error) => problems.push(error));
  await viewer.addInitScript(() => {
    globalThis.sockets = [];
    globalThis.WebSocket = class extends WebSocket {
      constructor(url) {
        globalThis.sockets.push(super(url));
      }
    };
  });
  await viewer.goto(run.address);
  await viewer.getByText(`Labelled ${LABELS[0]}`).waitFor();
  await viewer.getByRole('img', { name: 'conv2d_0: filters' }).waitFor();
  await viewer.getByRole('img', { name: /loss of \d+ steps/ }).waitFor();

  await viewer.evaluate(() => globalThis.sockets[0].close(4000));
  await viewer.getByLabel('Sample').fill('2');
  await viewer.getByText('Labelled c').waitFor();
  await viewer.getByRole('img', { name: /probe image/ }).click();
  await viewer.getByText('Labelled c').waitFor({ state: 'hidden' });
  await viewer.getByRole('row', { name: /^Reaction, ms \d/ }).waitFor();

  const { steps } = JSON.parse((await run.stop()).stdout).trained;
  await viewer.getByText('Training has ended').waitFor();
  await viewer.getByRole('img', { name: `loss of ${steps} steps` }).waitFor();
  assert.deepEqual([problems, await viewer.evaluate(() => globalThis.sockets.length)], [[], 2]);
});
