// A simulation of ANGLE on Metal before January 2026, which compiled mix(a, b, bvec) as arithmetic. And drivers that get
// only maxima wrong, which the self-check must refuse.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { degradedPage } from '../../host/degraded-page.js';
import { cases } from '../cases.js';
import { loadInPage } from './page.js';

/** Runs in the page or the worker. `edit(text)` first alters each shader's text in some other way. */
function simulateAppleDriver(edit = (text) => text) {
  const overloads = ['float', 'vec2', 'vec3', 'vec4'].flatMap((type) =>
    [type === 'float' ? 'bool' : `b${type}`, type].map(
      (weight) =>
        `${type} blend(${type} a, ${type} b, ${weight} t) { return a * (1.0 - ${type}(t)) + b * ${type}(t); }`,
    ),
  );
  const { shaderSource } = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.shaderSource = function (shader, text) {
    const rewritten = edit(text)
      .replaceAll(/\bmix\(/g, 'blend(')
      .replace('precision highp float;', (line) => [line, ...overloads].join('\n'));
    shaderSource.call(this, shader, rewritten);
  };
}

describe("WebGL on Apple's driver", () => {
  let session;
  before(async () => (session = await openBrowser()));
  after(() => session?.close());

  async function withDriver(edit, program) {
    const page = await degradedPage(session, { inWorker: `() => (${simulateAppleDriver})(${edit})` });
    return page.evaluate(program).finally(() => page.close());
  }
  const refusal = (edit) =>
    withDriver(edit, async () => (await (await import('/dist/index.js')).capabilities()).webgl.reason);

  it('passes its self-check, and trains a network with a max pool as wasm does', async () => {
    await withDriver(undefined, async () => {
      const { sequential } = await import('/dist/index.js');
      const { colouredNoise, stateful } = await import('/tests/support/models.js');
      const { assertClose } = await import('/tests/support/numbers.js');
      const { assertRanOn } = await import('/tests/support/placement.js');
      const train = async (backend) => {
        const model = await sequential(stateful(), { backend, threads: 1 });
        const { stepLosses } = await model.fit(colouredNoise(12), { batchSize: 4 });
        assertRanOn(backend, model);
        return stepLosses;
      };
      assertClose(await train('webgl'), await train('wasm'), 1e-4, 'losses');
    });
  });

  it('matches the reference wherever a shader selects beside an infinity or a NaN', async () => {
    const page = await session.newPage();
    await page.evaluate(`(${simulateAppleDriver})()`);
    await loadInPage(page);
    const selecting = /^maxPool|^max of|^concat axis 2|^(sqrt|exp|log|select)$|powers|saturating|NaN|"ci":1,/;
    const names = cases.map(({ name }) => name).filter((name) => selecting.test(name));
    assert.ok(names.length > 25);
    await page.evaluate(async (names) => {
      const held = globalThis.webgl.holdContext();
      for (const name of names) await globalThis.webgl.checkCase(name, { runs: 1 });
      held.delete();
    }, names);
    await page.close();
  });

  it('would be refused if the shaders selected with mix()', async () => {
    const withMix = (text) => text.replace(/return vec4\(which\.x[^;]*;/, 'return mix(no, yes, which);');
    assert.match(await refusal(withMix), /known answers: it gave -?nan/i);
  });

  it('is refused if only its max pool is wrong', async () => {
    const edit = (text) => (text.includes('#define WINNERS') ? text.replace('0x7f800000u))', '0u))') : text);
    assert.match(await refusal(edit), /known answers: .* for a max pool\./);
  });

  it('is refused if only its max reduction is wrong', async () => {
    const edit = (text) => (text.includes('#define MAXIMUM 1') ? text.replace('0x7f800000u))', '0u))') : text);
    assert.match(await refusal(edit), /known answers: .* for a maximum over/);
  });
});
