// All that runs on the engine's thread, bundled with Emscripten's script into one file for each flavour. That file is
// the engine's worker, each of its threads, and what a thread imports to run the engine itself.
import create from 'engine-script';
import { expose, WORKER_NAME } from '../engine/wire.js';
import { Host, type HostMessage } from '../host/host.js';

export const newHost = (post: (message: HostMessage) => void): Host => new Host(create, post);

if ('WorkerGlobalScope' in globalThis && self.name === WORKER_NAME)
  expose(newHost((message) => self.postMessage(message)));
