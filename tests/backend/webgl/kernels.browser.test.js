// Every shader against the reference back end: three runs on poisoned textures.
import { before, describe, it } from 'node:test';
import { cases, nonFiniteCases } from '../cases.js';
import { usePage } from './page.js';
import { sweeps } from './sweeps.js';

describe('WebGL kernels match the reference', () => {
  const inPage = usePage();
  before(() => inPage(() => void (globalThis.held = globalThis.webgl.holdContext())));

  function check(title, table, options) {
    describe(title, () => {
      for (const { name } of table) {
        it(name, () => inPage((given) => globalThis.webgl.checkCase(...given), [name, options]));
      }
    });
  }
  const matching = (pattern) => [...cases, ...sweeps].filter(({ name }) => pattern.test(name));

  check('in the shared table', cases, {});
  check('with NaN and infinity', nonFiniteCases, { runs: 1 });
  check('around tile edges', sweeps, {});

  check('with eight render targets, as in training', matching(/^convolutions|^strides|chunks|tiled/), {
    training: true,
  });

  const withSeveralTargets = matching(
    /size [13] at|from [15] channels|3 groups|9 groups|matrix|pools|update|four|tiled/,
  );
  check('with one render target', withSeveralTargets, { maxDrawBuffers: 1 });
  check('with two render targets', withSeveralTargets, { maxDrawBuffers: 2 });

  const ofEveryShader = matching(/6 to 5|false and true|pools|update|tiled|bytes|every lane|resample|random/);
  check('with textures so small that tensors take many layers', ofEveryShader, { maxTextureSize: 4 });
});
