// All that runs on the engine's thread, bundled with Emscripten's script into one file for each flavour. That file is
// the engine's worker, each of its threads, and what a thread imports to run the engine itself.
import create from 'engine-script';
import { expose, transfer, WORKER_NAME } from '../engine/wire.js';
import { Host, type HostMessage } from '../host/host.js';
import { callOn, hostCalling, type RemoteHost } from './remote-host.js';

/** The buffers of the arrays and tensors in a result, which the engine has just made and needs no more. */
function buffersOf(result: unknown): ArrayBuffer[] {
  return [result].flat().flatMap((item) => {
    const data = ArrayBuffer.isView(item) ? item : (item as { data?: unknown } | null | undefined)?.data;
    return ArrayBuffer.isView(data) ? [data.buffer as ArrayBuffer] : [];
  });
}

/** Its results are transferred, and its errors explained. */
export function newHost(post: (message: HostMessage) => void): RemoteHost {
  const host = new Host(create, post);
  return hostCalling(async (method, args) => {
    try {
      const result = await callOn(host, method, args);
      const buffers = buffersOf(result);
      return buffers.length > 0 ? transfer(result, buffers) : result;
    } catch (thrown) {
      throw host.explain(thrown);
    }
  });
}

if ('WorkerGlobalScope' in globalThis && self.name === WORKER_NAME)
  expose(newHost((message) => self.postMessage(message)));
