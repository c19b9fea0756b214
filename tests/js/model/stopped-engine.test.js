// Under Node the engine stops with its last model. Its wasm memory, which never shrinks, must then be collected.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { importPackage } from '../../support/package.js';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

const memories = [];
WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
  construct(Memory, options) {
    const memory = new Memory(...options);
    memories.push(new WeakRef(memory));
    return memory;
  },
});

const { sequential } = await importPackage();
const ENGINES = 5;

test('the memories of stopped engines are collected', async () => {
  for (let i = 0; i < ENGINES; i++) {
    const model = await sequential({ input: [4], layers: [{ type: 'dense', units: 2 }] }, { threads: 2 });
    await model.fit({ inputs: { data: new Float32Array(16), shape: [4, 4] }, targets: Int32Array.of(0, 1, 0, 1) });
    await model.dispose();
  }
  assert.ok(memories.length >= ENGINES, 'Each model was meant to have an engine of its own.');
  let alive = Infinity;
  // V8's inline caches may still hold the last one.
  for (let polls = 0; polls < 200 && alive > 1; polls++) {
    await sleep(25);
    collect();
    alive = memories.filter((memory) => memory.deref()).length;
  }
  assert.ok(alive <= 1, `${alive} memories are still alive.`);
});
