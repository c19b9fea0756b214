// Models that are dropped without `dispose`, where the engine is on the caller's thread.
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { importPackage } from '../../support/package.js';
import { assertLoopIsBounded, droppedCases } from './dropped-models.js';

setFlagsFromString('--expose-gc');
globalThis.gc = runInNewContext('gc');
const [convlet, tasks, live] = await Promise.all(['index', 'tasks', 'live'].map(importPackage));

for (const [name, run] of Object.entries(droppedCases)) test(name, () => run({ convlet, tasks, live }, 'wasm'));

test('a loop that drops models stays within bounds by itself', () => assertLoopIsBounded(convlet));
