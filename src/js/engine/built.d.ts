// What the build supplies.

/** Emscripten's script for the flavour that is being bundled. */
declare module 'engine-script' {
  const create: import('./module.js').EngineFactory;
  export default create;
}

/** All four flavours, except in a development build. */
declare const BUILT_FLAVOURS: readonly string[];

declare const PACKAGE_VERSION: string;
