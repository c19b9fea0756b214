// Replaces parts of Emscripten's library that the engine has no use for.
/* global addToLibrary */
addToLibrary({
  // No binding takes or returns a wide string.
  _embind_register_std_wstring__deps: [],
  // eslint-disable-next-line no-unused-vars -- Emscripten checks the number of parameters
  _embind_register_std_wstring: (type, charSize, name) => {},
  // The original waits with Atomics.waitAsync, and under Node that wait keeps a stopped engine's whole memory alive.
  // Without it, threads notify each other by messages.
  _emscripten_thread_mailbox_await__deps: [],
  // eslint-disable-next-line no-unused-vars -- likewise
  _emscripten_thread_mailbox_await: (thread) => {},
  // The original also serves browsers that have no globalThis.
  $emval_get_global: () => globalThis,
});
