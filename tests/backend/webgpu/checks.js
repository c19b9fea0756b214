// The checks of suite.js, where WebGPU is: under Node, or in a page. Their arguments and results are plain data.
import { INTEGER_CHECKS } from '../../formats/integer-models.js';
import { keepEngine } from '../../formats/keep-engine.js';
import { judgeCase, measureModel, unpackCase } from '../../formats/run-case.js';
import { replay, replayExport, replayImported } from '../../train/replay.js';
import { replayFit } from '../../train/two-outputs/replay.js';
import { checkCase, openExecutor } from './probe.js';

const backend = 'webgpu';

/** `importBuilt(entry)` imports a file of the dist folder. */
export async function openChecks(importBuilt, gpu) {
  const convlet = await importBuilt('index');
  const { load } = convlet;
  const engine = await (await importBuilt('probe/simd-threads.engine')).default();
  const executor = await openExecutor(engine, gpu, await importBuilt('webgpu'));
  // While one model lives, the device and its pipelines are kept.
  await keepEngine(load, backend);
  return {
    limits: async () => [executor.traits.bindingBytes, (await convlet.capabilities()).webgpuDetails.limits],
    kernel: async (name) => void (await checkCase(engine, name)),
    operator: (packed, where) => judgeCase(load, { backend: where }, unpackCase(packed)),
    integers: (name) => INTEGER_CHECKS[name][0](load, { backend }),
    built: (scenario, expected) => replay(convlet, scenario, expected, backend),
    imported: (file, expected) => replayImported(convlet, Uint8Array.from(file), expected, backend),
    exported: (file, expected) => replayExport(convlet, Uint8Array.from(file), expected, backend),
    twoOutputs: (file, reference) => replayFit(convlet, Uint8Array.from(file), reference, backend),
    model: (packed) => measureModel(load, { backend }, unpackCase(packed)),
  };
}
