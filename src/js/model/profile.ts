// Gathers the engine's figures for each node into layers.
import { integer, list, object, oneOf, record } from '../checks/check.js';
import { batchSize as checkBatchSize } from '../checks/training.js';
import type { ProfiledWork } from '../host/profiling.js';
import type { LayerProfile, PhaseProfile, Profile } from '../types.js';
import { type Core, listLayers } from './core.js';
import { DEFAULT_BATCH_SIZE } from './evaluate.js';
import { soleInput, withCount } from './feeds.js';
import { nominalStep, sampleFeeds } from './summary.js';

const profileOptions = object(
  {},
  {
    mode: oneOf('training', 'inference'),
    batchSize: checkBatchSize,
    backend: oneOf('wasm', 'webgl'),
    inputShapes: record(list(integer(1))),
  },
);

// In the order of the engine's Phase.
const PHASES = ['forward', 'backward', 'update'] as const;

const nothing = (): PhaseProfile => ({ ms: 0, flops: 0, bytes: 0, draws: 0 });

const idleLayer = (name: string, type = name): LayerProfile => ({
  name,
  type,
  forward: nothing(),
  backward: nothing(),
  update: nothing(),
});

export function profile(core: Core, given: unknown): Promise<Profile> {
  const { link, facts, traits } = core;
  const options = profileOptions(given, 'profile');
  const { mode = traits.layers.length > 0 ? 'training' : 'inference' } = options;
  const size = options.batchSize ?? (mode === 'training' ? DEFAULT_BATCH_SIZE : undefined);
  const feeds = sampleFeeds(core, options.inputShapes ?? {}, 'profile').map((feed) =>
    size ? withCount(feed, size) : feed,
  );
  if (mode === 'training') soleInput(core);

  return link.turn(async () => {
    const wanted = facts.outputs.map(({ name }) => ({ tensor: name }));
    const work: ProfiledWork =
      mode === 'training' ? { step: await nominalStep(core, feeds[0], size) } : { inference: { feeds, wanted } };
    const { nodes, runs, backend, workingBytes, uploadedBytes, downloadedBytes } = await link.call(
      'profile',
      options.backend ?? link.status.backend,
      work,
    );

    const entries = listLayers(core);
    const layers = new Map(entries.map(({ name, type }) => [name, idleLayer(name, type)]));
    const owners = new Map(entries.flatMap(({ name, nodes }) => nodes.map((node) => [node, name])));
    const total = nothing();
    for (const { node, phase, ms, draws, flops, bytes } of nodes) {
      const name = owners.get(node) ?? node.split(':')[0];
      if (!layers.has(name)) layers.set(name, idleLayer(name));
      for (const sum of [layers.get(name)![PHASES[phase]], total]) {
        sum.ms += ms / runs;
        sum.draws += draws / runs;
        sum.flops += flops;
        sum.bytes += bytes;
      }
    }
    const batchSize = feeds[0]?.shape[0] ?? 1;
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
