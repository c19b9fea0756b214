// The viewer page of `convlet train --watch` in Chromium, while lenet trains on one thread under Node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launchChromium } from '../../setup/chromium.js';
import { ToolError } from '../../setup/commands.js';
import { root } from '../../setup/files.js';
import { TURNS } from './targets.js';

/** Runs in the viewer page and works its controls. Two frames a second stand for not watching. */
async function watchInTurns({ rounds, turnMs }) {
  const byId = (id) => document.getElementById(id);
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const enter = (id, value, event) => Object.assign(byId(id), { value }).dispatchEvent(new Event(event));
  let onStep = () => {};
  const readStep = () => onStep({ step: Number(/\d+/.exec(byId('steps').textContent)), at: performance.now() });
  new MutationObserver(readStep).observe(byId('steps'), { childList: true });
  const nextStep = () => new Promise((resolve) => (onStep = resolve));
  async function timeSteps(maxFps) {
    enter('maxFps', maxFps, 'change');
    const first = await nextStep();
    byId('reset').click();
    await sleep(turnMs - 500 / maxFps);
    const last = await nextStep();
    return (1000 * 32 * (last.step - first.step)) / (last.at - first.at);
  }
  async function watchedTurn() {
    let sample = 0;
    const inputs = setInterval(() => enter('sample', ++sample, 'input'), 97);
    const watched = await timeSteps(60);
    clearInterval(inputs);
    const [fps, presentation, reaction] = [...byId('measures').rows].map(({ cells }) => Number(cells[1].textContent));
    return { watched, fps, presentation, reaction };
  }

  await watchedTurn();
  const turns = [];
  for (let round = 0; round < rounds; round++) turns.push({ alone: await timeSteps(2), ...(await watchedTurn()) });
  return turns;
}

export async function remoteViewer() {
  const folder = mkdtempSync(join(tmpdir(), 'convlet-pacing-'));
  const args = ['train', '--watch', '--preset', 'lenet', '--threads', '1', '--epochs', '1000'];
  const child = spawn(process.execPath, [join(root, 'dist/cli.js'), ...args], { cwd: folder });
  const ended = once(child, 'close');
  let browser;
  try {
    const address = await new Promise((resolve, reject) => {
      let notes = '';
      child.stderr.on('data', (text) => {
        const found = /Watch at (\S+)\n/.exec((notes += text));
        if (found) resolve(found[1]);
      });
      void ended.then(() => reject(new ToolError(`convlet train failed:\n${notes}`)));
    });
    browser = await launchChromium({ webgl: 'none' });
    const page = await browser.newPage();
    await page.goto(address);
    return await page.evaluate(watchInTurns, TURNS);
  } finally {
    await browser?.close();
    child.kill('SIGINT');
    await ended;
    rmSync(folder, { recursive: true });
  }
}
