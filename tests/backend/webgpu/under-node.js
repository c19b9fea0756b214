// Runs the suite on Dawn.
import { before, describe } from 'node:test';
import { importPackage } from '../../support/package.js';
import { openChecks } from './checks.js';
import { driver, gpu, skip, withoutSpinning } from './dawn.js';
import { LOW_LIMITS } from './driver.js';
import { testWebgpu } from './suite.js';

export function testUnderNode(settings) {
  describe(`WebGPU under Node, with ${settings.hasLowLimits ? 'lowered' : 'its own'} limits`, { skip }, () => {
    let checks;
    before(async () => {
      if (settings.hasLowLimits) driver.limits = LOW_LIMITS;
      checks = await openChecks(importPackage, gpu);
    });
    const check = (name, ...args) =>
      name === 'model' ? withoutSpinning(() => checks.model(...args)) : checks[name](...args);
    testWebgpu(check, settings);
  });
}
