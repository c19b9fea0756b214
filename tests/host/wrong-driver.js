// Makes Dawn's driver compute one kernel wrongly, in a way that the check against known answers does not notice. To
// give a process that driver, start it with `--import` of this file and WRONG_SHADER set.
import '../support/webgpu.js';

const EDITS = {
  max_pool_gradient: ['p.channels - channel, sum)', 'p.channels - channel, 1.02 * sum)'],
  // As a compiler does that takes every float to be finite.
  max_pool: ['is_larger | is_nan(value)', 'is_larger'],
  resample: ['sum += weights_at(tap)', 'sum += 1.02 * weights_at(tap)'],
};

/** `shader` is a key of EDITS. Returns a function that mends the driver. */
export async function spoilShader(shader) {
  const { prototype } = (await import('webgpu')).globals.GPUDevice;
  const { createShaderModule } = prototype;
  prototype.createShaderModule = function ({ label, code }) {
    return createShaderModule.call(this, { label, code: label === shader ? code.replace(...EDITS[shader]) : code });
  };
  return () => void (prototype.createShaderModule = createShaderModule);
}

if (process.env.WRONG_SHADER) await spoilShader(process.env.WRONG_SHADER);
