// What the build supplies.

/** Emscripten's script for the flavour that is being bundled. */
declare module 'engine-script' {
  const create: import('./module.js').EngineFactory;
  export default create;
}

/** All four flavours, except in a development build. Commas separate them. */
declare const BUILT_FLAVOURS: string;

declare const PACKAGE_VERSION: string;
