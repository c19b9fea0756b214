/** The shaders, which tools/build/wgsl-sources.js supplies. */
declare module 'wgsl-sources' {
  const sources: import('./preprocessor.js').Sources;
  export default sources;
}
