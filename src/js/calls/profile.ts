// Gathers the engine's figures for each node into layers.
import { object, oneOf } from '../checks/check.js';
import { DEVICE_NAMES } from '../devices/table.js';
import { type Core } from '../model/core.js';
import type { LayerProfile, PhaseProfile, Profile } from '../types.js';
import { jobFields, nominalWork } from './nominal-work.js';

const profileOptions = object({}, { ...jobFields, backend: oneOf(...DEVICE_NAMES) });

// In the order of the engine's Phase.
const PHASES = ['forward', 'backward', 'update'] as const;

const nothing = (): PhaseProfile => ({ ms: 0, flops: 0, bytes: 0, readBytes: 0, draws: 0 });

const idleLayer = (name: string, type = name): LayerProfile => ({
  name,
  type,
  forward: nothing(),
  backward: nothing(),
  update: nothing(),
});

export function profile(core: Core, given: unknown): Promise<Profile> {
  const { link, traits } = core;
  const options = profileOptions(given, 'profile');
  const { mode = traits.layers.length > 0 ? 'training' : 'inference' } = options;

  return link.turn(async () => {
    const work = await nominalWork(core, { ...options, mode }, 'profile');
    const { backend = link.status.backend } = options;
    const { nodes, runs, workingBytes, uploadedBytes, downloadedBytes } = await link.call('profile', backend, work);

    const entries = core.layers;
    const layers = new Map(entries.map(({ name, type }) => [name, idleLayer(name, type)]));
    const owners = new Map(entries.flatMap(({ name, nodes }) => nodes.map((node) => [node, name])));
    const total = nothing();
    for (const { node, phase, ms, draws, flops, bytes, readBytes } of nodes) {
      const name = owners.get(node) ?? node.split(':')[0];
      if (!layers.has(name)) layers.set(name, idleLayer(name));
      for (const sum of [layers.get(name)![PHASES[phase]], total]) {
        sum.ms += ms / runs;
        sum.draws += draws / runs;
        sum.flops += flops;
        sum.bytes += bytes;
        sum.readBytes += readBytes;
      }
    }
    const batchSize = 'step' in work ? work.step.batchSize : (work.inference.feeds[0]?.shape[0] ?? 1);
    return {
      backend,
      mode,
      batchSize,
      ...total,
      layers: [...layers.values()],
      workingBytes,
      uploadedBytes,
      downloadedBytes,
    };
  });
}
