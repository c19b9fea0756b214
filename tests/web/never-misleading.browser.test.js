// What the page shows is true of the model that it has, and no click loses work.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DOUBTFUL_DRAWING, runSnippet, showsBar, showToBoth, svg } from './snippets.js';
import { idx, pngsOfGreys, range } from '../data/files.js';
import { seededRandom } from '../support/numbers.js';
import {
  addFiles,
  assertRecognises,
  button,
  confirmImport,
  figure,
  fill,
  importSampleProject,
  news,
  offer,
  radio,
  shows,
  startProject,
  status,
  summary,
  testPhoto,
  trainsUntil,
  trainToEnd,
  verdict,
  visit,
} from './visitor.js';

const OUTLINES = {
  circle: '<circle cx="330" cy="110" r="70"/>',
  triangle: '<path d="M330 30l70 125H260z"/>',
};
const drawn = (shape, paper, ink) =>
  svg(
    480,
    320,
    `<path d="M0 0h480v320H0z" fill="${paper}"/><g fill="none" stroke="${ink}" stroke-width="10">${OUTLINES[shape]}</g>`,
  );

test('the page, the download and the snippet agree on drawings in any place and colour', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await importSampleProject(page);
  async function assertAgreement() {
    for (const [paper, ink] of [
      ['#fff', '#000'],
      ['#000', '#fff'],
      ['none', '#24c'],
    ]) {
      for (const shape in OUTLINES) {
        await showToBoth(page, drawn(shape, paper, ink));
        await shows(page.locator('.prediction .ranking li').first(), shape);
      }
    }
    assert.equal((await runSnippet(page))[0][0], 'triangle');
    await showToBoth(page, DOUBTFUL_DRAWING);
    const [printed] = await runSnippet(page);
    await showsBar(page, 0, printed);
    return printed[1];
  }
  // Only the stored weights are known to be in doubt. New ones start from a random seed.
  assert.ok((await assertAgreement()) < 0.99, 'the answer is too sure to show a wrong preprocessing');
  await button(page, 'Make it smaller').click();
  await shows(page.locator('#small-model'), /KB in place of .* On 3 samples it scores 100.0%, against 100.0%/);
  await showToBoth(page, drawn('circle', '#fff', '#000'));
  assert.equal((await runSnippet(page, { download: 'Download the small model' }))[0][0], 'circle');

  await page.getByLabel('Invert').uncheck();
  await shows(status(page), /^Ready, with new random weights/);
  await trainToEnd(page);
  await assertAgreement();
  await assertRecognises(page, 'cross');
});

test('no answer outlives its image, and Reset and a double click lose nothing', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await importSampleProject(page);
  await showToBoth(page, drawn('circle', '#fff', '#000'));
  await shows(verdict(page), 'circle');
  await testPhoto(page, { 'broken.png': 'no image' });
  await page.getByRole('alert').waitFor();
  assert.equal(await verdict(page).innerText(), 'Show it something');
  await assertRecognises(page, 'cross');
  await page.reload();
  await shows(status(page), /^Finished/);
  await page.getByRole('img', { name: /^Filters of/ }).waitFor();
  assert.equal(await verdict(page).innerText(), 'Show it something');

  await button(page, 'Delete sample 6').dblclick();
  await shows(summary(page), 'has 5 samples');
  await button(page, 'Delete class 1').dblclick();
  assert.equal(await page.locator('.classes li').count(), 2);
  await button(page, 'Undo').dblclick();
  await shows(summary(page), '“circle” has 6 samples');

  await shows(status(page), /^Finished epoch 40/);
  await button(page, 'Reset').click();
  await shows(status(page), /^Ready, with random/);
  await page.keyboard.press('Control+z');
  await shows(status(page), /^Finished epoch 40/);
  await assertRecognises(page, 'triangle');
});

/** The headline, and the share of the matrix that lies on its diagonal, read at one moment. */
const bothAccuracies = (page) =>
  page.evaluate(() => {
    const cells = [...document.querySelectorAll('.confusion tbody tr')].map((row) =>
      [...row.cells].slice(1).map((cell) => Number(cell.textContent)),
    );
    const sum = (values) => values.reduce((a, b) => a + b, 0);
    const share = sum(cells.map((row, at) => row[at])) / sum(cells.flat());
    return [document.querySelector('#accuracy').textContent, `${(100 * share).toFixed(1)}%`];
  });

test('the accuracy is that of the matrix at every moment, and a pause takes new epochs', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await fill(page.getByLabel('Epochs'), '500');
  await button(page, 'Train').click();
  await page.locator('.confusion').waitFor();
  assert.equal(...(await bothAccuracies(page)));
  await shows(status(page), /^Epoch [2-9]/);
  await button(page, 'Pause').click();
  assert.equal(...(await bothAccuracies(page)));
  await shows(status(page), /^Paused in epoch \d+ of 500/);
  assert.equal(...(await bothAccuracies(page)));

  const goal = (await figure(status(page))) + 1;
  await fill(page.getByLabel('Epochs'), String(goal));
  await shows(status(page), `Paused in epoch ${goal - 1} of ${goal}`);
  await button(page, 'Continue').click();
  await shows(status(page), `Finished epoch ${goal} of ${goal}`);
  assert.equal(await button(page, 'Continue').count(), 0);
  assert.equal(...(await bothAccuracies(page)));
});

test('a pause during the last scoring keeps the score, and Continue adds no run', async (t) => {
  const random = seededRandom(1);
  const part = (name, count) => ({
    [`${name}-images`]: idx(
      [count, 28, 28],
      Uint8Array.from({ length: count * 784 }, () => 256 * random()),
    ),
    [`${name}-labels`]: idx(
      [count],
      range(count).map((at) => at % 2),
    ),
  });
  const { page } = await visit(t, { webgl: 'none' });
  // One step learns, and then 6,000 samples are scored.
  await offer(page, { ...part('train', 8), ...part('test', 6000) });
  await confirmImport(page, 'Start a new project');
  await fill(page.getByLabel('Epochs'), '1');
  // The engine's thread says when the epoch's last step is done.
  await page.evaluate(() => {
    const own = Object.getOwnPropertyDescriptor(MessageEvent.prototype, 'data');
    Object.defineProperty(MessageEvent.prototype, 'data', {
      get() {
        const data = own.get.call(this);
        if (!JSON.stringify(data ?? 0, (_, part) => (ArrayBuffer.isView(part) ? 0 : part)).includes('"isLast":true'))
          return data;
        Object.defineProperty(MessageEvent.prototype, 'data', own);
        [...document.querySelectorAll('button')].find(({ textContent }) => textContent === 'Pause').click();
        return data;
      },
    });
  });
  await button(page, 'Train').click();
  await trainsUntil(page, /^Paused in epoch 1 of 1/);
  assert.match(await page.getByLabel('Validation accuracy').innerText(), /\d%$/);
  await button(page, 'Continue').click();
  await shows(status(page), /^Finished epoch 1 of 1/);
  assert.equal(await page.getByRole('list', { name: 'Earlier runs' }).count(), 0);
});

test('a photo that was learnt from is never scored, also when it comes in again', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await startProject(page, ['dark', 'light'], 'Photos');
  await radio(page, 'Your own layers').check();
  const addGreys = async (greys) =>
    addFiles(page, await pngsOfGreys(Object.fromEntries(greys.map((grey, at) => [`${at}.png`, grey]))));
  await addGreys([200]);
  await radio(page, 'dark').check();
  await addGreys([1, 2, 3, 4]);
  await fill(page.getByLabel('Epochs'), '1');
  await trainToEnd(page);
  await shows(summary(page), '4 samples, 1 of them');
  await button(page, 'Undo').click();
  await addGreys([4, 3, 2, 1]);
  await shows(summary(page), '4 samples, 0 of them');
  await shows(page.locator('#samples'), 'No samples were kept for scoring');
});

test('an interrupted recording does not go on by itself', async (t) => {
  const args = ['--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream'];
  const { page } = await visit(t, { webgl: 'none', args });
  await startProject(page, [], 'Photos');
  await radio(page, 'Camera').check();
  const record = button(page, 'Record for “Class 1”');
  for (const interrupt of [
    () => document.dispatchEvent(new Event('visibilitychange')),
    () => document.querySelector('video').srcObject.getVideoTracks()[0].dispatchEvent(new Event('ended')),
  ]) {
    await record.click();
    await page.getByRole('button', { name: /^Recording, [1-9]/ }).waitFor();
    await page.evaluate(interrupt);
    await shows(news(page), 'interrupted');
    await news(page).getByRole('button').click();
  }
  await button(page, 'Try again').click();
  await record.click();
  await shows(summary(page), 'has 20 samples');
  await button(page, 'Undo').click();
  await shows(summary(page), 'has 0 samples');
});
