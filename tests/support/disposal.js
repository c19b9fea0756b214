// Models that a test file disposes at its end. They keep the engine running from one test to the next.
import { after } from 'node:test';
import { importPackage } from './package.js';

const convlet = await importPackage();
const models = [];
after(() => Promise.all(models.map((model) => model.dispose())));

export async function kept(pending) {
  const model = await pending;
  models.push(model);
  return model;
}

export const sequential = (...args) => kept(convlet.sequential(...args));
export const load = (...args) => kept(convlet.load(...args));

/** For `assert.rejects`. */
export const failure = (code, message) => ({ name: 'ConvletError', code, message });
