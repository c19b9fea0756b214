// Installs the Debian packages whose data some tests read in place, and downloads the named backbones into the tasks'
// cache. Without them those tests are skipped.
import { existsSync } from 'node:fs';
import { BACKBONE_FILES, ensurePinnedFile } from './setup/backbones.js';
import { main, ToolError } from './setup/commands.js';
import { aptInstall } from './setup/debian.js';
import { SWIFTSHADER_DRIVER, VULKAN_LOADER } from './setup/vulkan.js';

const PACKAGES = {
  'dataset-fashion-mnist': '/usr/share/datasets/fashion-mnist',
  'libonnx-testdata': '/usr/share/libonnx-testdata',
  // Dawn under Node runs on Chromium's SwiftShader, through Vulkan's loader.
  chromium: SWIFTSHADER_DRIVER,
  libvulkan1: VULKAN_LOADER,
};

await main(async () => {
  const missing = Object.keys(PACKAGES).filter((name) => !existsSync(PACKAGES[name]));
  if (missing.length > 0 && !aptInstall(missing)) {
    throw new ToolError(`Test data is missing. Install it with: sudo apt install ${missing.join(' ')}`);
  }
  for (const file of Object.values(BACKBONE_FILES)) await ensurePinnedFile(file);
});
