// Finds or installs a Chromium-based browser, and starts it headless for tests and benchmarks.
import { join } from 'node:path';
import { isExecutable, ToolError, which } from './commands.js';
import { aptInstall } from './debian.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'microsoft-edge'];

function usualPlaces() {
  const { PROGRAMFILES, 'PROGRAMFILES(X86)': programFiles32, LOCALAPPDATA } = process.env;
  const mac = ['Google Chrome', 'Chromium', 'Microsoft Edge'].map(
    (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
  );
  const windows = [PROGRAMFILES, programFiles32, LOCALAPPDATA]
    .filter(Boolean)
    .flatMap((folder) => [
      join(folder, 'Google/Chrome/Application/chrome.exe'),
      join(folder, 'Microsoft/Edge/Application/msedge.exe'),
    ]);
  return [...mac, ...windows];
}

/** Returns the browser's path. */
export function ensureChromium() {
  const chosen = process.env.CONVLET_CHROMIUM;
  if (chosen) {
    if (!isExecutable(chosen)) throw new ToolError(`CONVLET_CHROMIUM is ${chosen}, which is not a program.`);
    return chosen;
  }
  const found = which(NAMES) ?? usualPlaces().find(isExecutable) ?? (aptInstall(['chromium']) && which(NAMES));
  if (found) return found;
  throw new ToolError(
    'No browser found. Install Chromium or Chrome (on Debian: sudo apt install chromium), ' +
      'or set CONVLET_CHROMIUM to its path.',
  );
}

const OFFLINE_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-quic',
  '--disable-sync',
  '--no-first-run',
];

// Chromium loads two pages for each window's address bar, which takes most of a second of CPU. It heeds only the last
// such flag, so those of Playwright's that matter here are repeated.
const UNWANTED_FEATURES = [
  ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup', 'WebUIOmniboxFullPopup', 'PreloadTopChromeWebUI', 'InitialWebUI'],
  ...[
    'AimEnabled',
    'LensOverlay',
    'MediaRouter',
    'NetworkTimeServiceQuerying',
    'OptimizationHints',
    'PreconnectToSearch',
  ],
  ...['AvoidUnnecessaryBeforeUnloadCheckSync', 'DestroyProfileOnBrowserClose', 'HttpsUpgrades', 'PaintHolding'],
];

const WEBGL_FLAGS = {
  swiftshader: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader'],
  // Whatever the system has: a GPU, or Mesa's llvmpipe under xvfb-run.
  system: [
    '--enable-gpu',
    '--ignore-gpu-blocklist',
    ...(process.platform === 'linux' ? ['--use-gl=angle', '--use-angle=gl-egl'] : []),
  ],
  none: ['--disable-gpu', '--disable-software-rasterizer', '--disable-3d-apis'],
};

// Without the first, a browser with no GPU has the API but no adapter. The second stops the rounding of timestamps.
const WEBGPU_FLAGS = ['--enable-unsafe-webgpu', '--enable-webgpu-developer-features'];

/**
 * Returns a Playwright browser. `webgl` names the driver: 'swiftshader', 'system' or 'none'. With `webgpu`, that has an
 * adapter on the same driver.
 */
export async function launchChromium({ webgl = process.env.CONVLET_WEBGL || 'swiftshader', webgpu, args = [] } = {}) {
  if (!Object.hasOwn(WEBGL_FLAGS, webgl)) {
    throw new ToolError(`Unknown WebGL driver "${webgl}". Choose from ${Object.keys(WEBGL_FLAGS).join(', ')}.`);
  }
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath: ensureChromium(),
    args: [
      ...OFFLINE_FLAGS,
      `--disable-features=${UNWANTED_FEATURES}`,
      ...WEBGL_FLAGS[webgl],
      ...(webgpu ? WEBGPU_FLAGS : []),
      ...args,
    ],
  });
}
