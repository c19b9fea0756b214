// Each fast form of a shader is chosen where docs/webgl-kernels.md says, and only there. The plain forms give the same
// numbers, so no comparison of results would notice if one never were.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { choices } from './choices.js';
import { usePage } from './page.js';

describe('the choice of shaders', () => {
  const inPage = usePage();

  for (const [name, [, ...passes]] of Object.entries(choices)) {
    it(name, async () => {
      const chosen = await inPage(async (name) => {
        const { engine, holdContext, withProbe } = globalThis.webgl;
        const { graphOf } = await import('/tests/backend/cases.js');
        const [build] = (await import('/tests/backend/webgl/choices.js')).choices[name];
        globalThis.held ??= holdContext();
        return withProbe(engine, graphOf({ build }), { backend: 'webgl' }, (_, probe) => probe.describe().choices);
      }, name);

      const expected = passes.map((pass) => (Array.isArray(pass) ? pass : [pass, {}]));
      const actual = chosen.map((text, i) => {
        const defined = (key) => [key, Number(text.match(`#define ${key} (\\d+)`)?.[1])];
        return [/(\w+)\.glsl/.exec(text)[1], Object.fromEntries(Object.keys(expected[i]?.[1] ?? {}).map(defined))];
      });
      assert.deepEqual(actual, expected);
    });
  }
});
