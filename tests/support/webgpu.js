// WebGPU under Node. Importing this gives the process, and those that it starts, SwiftShader as their driver, unless
// CONVLET_WEBGL is `system` or another driver is named.
import { existsSync } from 'node:fs';
import { SWIFTSHADER_DRIVER, VULKAN_LOADER } from '../../tools/setup/vulkan.js';
import { skipWithout } from './fixtures.js';

const usesSwiftShader = process.env.CONVLET_WEBGL !== 'system' && !process.env.VK_ICD_FILENAMES;
if (usesSwiftShader && existsSync(SWIFTSHADER_DRIVER)) process.env.VK_ICD_FILENAMES = SWIFTSHADER_DRIVER;

/** Use as `test('...', { skip: skipWithoutWebgpu() }, ...)`. */
export function skipWithoutWebgpu() {
  const mend = 'run `node tools/install-test-data.js`, or set CONVLET_WEBGL=system to use your GPU';
  return usesSwiftShader && (skipWithout(SWIFTSHADER_DRIVER, mend) || skipWithout(VULKAN_LOADER, mend));
}
