// Replaces parts of Emscripten's library that every Embind module gets, and that the engine has no use for.
/* global addToLibrary */
addToLibrary({
  // No binding takes or returns a wide string.
  _embind_register_std_wstring__deps: [],
  // eslint-disable-next-line no-unused-vars -- Emscripten checks the number of parameters
  _embind_register_std_wstring: (type, charSize, name) => {},
  // The original also serves browsers that have no globalThis.
  $emval_get_global: () => globalThis,
});
