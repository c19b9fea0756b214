// What the build supplies.

declare module '*.engine.js' {
  const create: unknown;
  export default create;
}

/** All four flavours, except in a development build. */
declare const BUILT_FLAVOURS: readonly string[];

declare const PACKAGE_VERSION: string;
