// Linked into the flavours with threads, where this name hides the global one from Emscripten's glue.
// A Node worker inherits its parent's flags, and some, such as --input-type, keep it from starting.
/* global ENVIRONMENT_IS_NODE, worker_threads */
// eslint-disable-next-line no-unused-vars
const Worker = ENVIRONMENT_IS_NODE
  ? class extends worker_threads.Worker {
      constructor(script, options) {
        super(script, { ...options, execArgv: [] });
      }
    }
  : globalThis.Worker;
