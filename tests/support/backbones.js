// The named backbones' files, which `node tools/install-test-data.js` puts into the tasks' cache.
import { BACKBONE_FILES } from '../../tools/setup/backbones.js';
import { skipWithout } from './fixtures.js';

/** Of 'mobilenet-v3' or 'dinov2-small'. */
export const backbonePath = (name) => BACKBONE_FILES[name].path;

/** The `skip` option of a test that loads 'mobilenet-v3' or 'dinov2-small' by name. */
export function skipWithoutBackbones() {
  const reasons = Object.values(BACKBONE_FILES).map(({ path }) =>
    skipWithout(path, 'run node tools/install-test-data.js'),
  );
  return reasons.find(Boolean) ?? false;
}
