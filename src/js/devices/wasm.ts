// The CPU, through WebAssembly SIMD. It is the engine itself, so there is nothing to open or to lose.
import type { Engine } from '../engine/engine.js';
import type { WasmCapabilities } from '../types.js';
import type { Device } from './device.js';

async function threadFacts(engine: Engine): Promise<Pick<WasmCapabilities, 'threads' | 'threadsReason'>> {
  const wanted = engine.threads.byDefault;
  await engine.threads.waitFor(wanted);
  return {
    threads: engine.threads.start(wanted),
    threadsReason: engine.threads.obstacle ?? (wanted === 1 ? 'The device reports one core.' : null),
  };
}

export const device: Device = {
  title: 'WebAssembly',
  kernelHint: "Wasm's kernels do best with many channels; grouped and narrow convolutions wait for memory.",
  open: ({ flavour }) => ({ fingerprint: flavour.name, isLost: () => false, close: () => undefined }),
  capabilities: async (common, engine) => ({
    wasm: {
      ...common,
      numberTypes: { float32: common.available, float16: false },
      simd: common.available,
      relaxedSimd: engine?.flavour.relaxed ?? false,
      ...(engine ? await threadFacts(engine) : { threads: 0, threadsReason: common.reason }),
    },
  }),
};
