// The engines on which `npm run test:engines` repeats the tests of `npm test`, what each needs, and which files it runs.

/** The newest release on conda-forge. */
export const NEWEST_NODE = 26;

// Debian packages, with the program or the libraries that show them to be installed.
const DISPLAY = { program: 'xvfb-run', packages: ['xvfb', 'xauth'] };
const MESA = {
  libraries: ['libEGL.so.1', 'libGL.so.1', 'libGLESv2.so.2', 'dri/swrast_dri.so'],
  packages: ['libegl1', 'libgl1', 'libgles2', 'libgl1-mesa-dri'],
};
const FIREFOX = { program: ['firefox-esr', 'firefox'], packages: ['firefox-esr'] };
const WEBKIT = { program: 'WebKitWebDriver', packages: ['webkit2gtk-driver'] };

const ON_LLVMPIPE = { CONVLET_WEBGL: 'system', LIBGL_ALWAYS_SOFTWARE: '1' };

const TRAINING = /^train\/.*\.browser\.test\.js$/;
const QUICK = /^engines\/quick\.js$/;
const OPERATORS_AND_MODELS = /^formats\/.*\.browser\.test\.js$/;
const WASM_KERNELS = /^backend\/simd\/.*\.browser\.test\.js$/;
/** The other files there reach into workers and crash the GPU process, which needs Chromium's protocol. */
const WEBGL_KERNELS = /^backend\/webgl\/(kernels|limits|resources)\.browser\.test\.js$/;
const PACKAGED = /^engines\/packaged\.js$/;
const WITHOUT_WEBGL = /^engines\/without-webgl\.js$/;

/**
 * `all` and `quick` match paths under tests/. `agent` and `renderer` are what the engine must call itself and its WebGL
 * driver; a `renderer` of null means no WebGL2.
 */
export const ENGINES = {
  'chromium-llvmpipe': {
    browser: 'chromium',
    needs: [DISPLAY, MESA],
    env: ON_LLVMPIPE,
    agent: /Chrome\/[\d.]+/,
    renderer: /llvmpipe/,
    all: [/^backend\/webgl\/.*\.browser\.test\.js$/, TRAINING, OPERATORS_AND_MODELS],
    quick: [QUICK],
  },
  firefox: {
    browser: 'firefox',
    needs: [DISPLAY, MESA, FIREFOX],
    env: ON_LLVMPIPE,
    agent: /Firefox\/[\d.]+/,
    renderer: /llvmpipe/,
    all: [WASM_KERNELS, WEBGL_KERNELS, TRAINING, OPERATORS_AND_MODELS],
    quick: [QUICK],
  },
  'firefox-without-webgl': {
    browser: 'firefox',
    needs: [FIREFOX],
    env: { CONVLET_WEBGL: 'none' },
    agent: /Firefox\/[\d.]+/,
    renderer: null,
    all: [WITHOUT_WEBGL, PACKAGED],
    quick: [QUICK],
  },
  webkit: {
    browser: 'webkit',
    needs: [DISPLAY, MESA, WEBKIT],
    env: { CONVLET_WEBGL: 'none' },
    agent: /Version\/[\d.]+ Safari/,
    renderer: null,
    all: [WITHOUT_WEBGL, PACKAGED],
    quick: [QUICK],
  },
  // The kernels' tests load a flavour with shared memory, which WebKitGTK keeps behind a switch.
  'webkit-without-workers': {
    browser: 'webkit',
    needs: [DISPLAY, MESA, WEBKIT],
    env: { ...ON_LLVMPIPE, JSC_useSharedArrayBuffer: '1' },
    agent: /Version\/[\d.]+ Safari/,
    // WebKit gives this name to every driver.
    renderer: /Apple GPU/,
    all: [WEBGL_KERNELS, TRAINING, OPERATORS_AND_MODELS],
    quick: [QUICK],
  },
  'newest-node': {
    needs: [],
    env: {},
    agent: new RegExp(`^Node ${NEWEST_NODE}\\.[\\d.]+`),
    renderer: null,
    all: [/^(backend|passes|formats|train|js|cli|data|images|sources|tasks|tfjs)\/.*(?<!\.browser)\.test\.js$/],
    quick: [/^train\/[^.]*\.test\.js$/, /^formats\/operators\.test\.js$/, /^cli\/commands\.test\.js$/],
  },
};

export const needsDisplay = ({ needs }) => needs.includes(DISPLAY);
