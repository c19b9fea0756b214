// The back ends of this device, their speeds, the pick, and the user's overrides.
import type { BackendChoice, BackendName } from 'convlet';
import type { JSX } from 'preact';
import {
  benchmark,
  chooseBackend,
  choosePolicy,
  choosePrecision,
  device,
  obstacleTo,
  pickedBackend,
} from '../learning/device.js';
import { engineOptions, POLICIES, PRECISIONS } from '../learning/engine-options.js';
import { network } from '../learning/network.js';
import { training } from '../learning/training.js';
import { messageOf } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { BackendCheck } from './backend-check.js';
import { DeviceFacts } from './device-facts.js';
import { Button, optionsOf, Segments, Select } from './fields.js';
import { Panel } from './panel.js';
import { BACKEND_NAMES, counted, percent, whole } from './wording.js';

const BACKENDS = Object.keys(BACKEND_NAMES) as BackendName[];

const DESCRIPTIONS: Record<BackendName, string> = {
  wasm: 'SIMD on the processor',
  webgpu: 'Compute shaders on the graphics driver',
  webgl: 'Fragment shaders on the graphics driver',
};

function usePickedBackend(): BackendName | null {
  useStore(device);
  useStore(engineOptions);
  useStore(network, ({ model }) => model);
  useStore(training, ({ phase, backend }) => `${phase} ${backend}`);
  return pickedBackend();
}

function Speed({ backend }: { backend: BackendName }): JSX.Element {
  const { choice, benchmarking } = useStore(device);
  const speed = choice?.imagesPerSecond[backend] ?? null;
  const best = Math.max(...Object.values(choice?.imagesPerSecond ?? {}).map((value) => value ?? 0));
  return (
    <>
      <span class="rate">
        {speed === null ? (
          <span class="note">{benchmarking ? 'Timing…' : 'Not timed'}</span>
        ) : (
          <>
            <b>{whole(speed)}</b> images/s{choice?.isPredicted[backend] && ', estimated'}
          </>
        )}
      </span>
      <span class="bar">
        <span style={{ width: percent(speed === null ? 0 : speed / best, 1) }} />
      </span>
    </>
  );
}

function BackendList({ hasSpeeds }: { hasSpeeds: boolean }): JSX.Element {
  const picked = usePickedBackend();
  const { capabilities, threads } = useStore(device);
  function detailOf(backend: BackendName): string {
    const threadNote = backend === 'wasm' && hasSpeeds && threads !== null ? `, ${counted(threads, 'thread')}` : '';
    return (capabilities && obstacleTo(backend, capabilities)) ?? DESCRIPTIONS[backend] + threadNote;
  }
  return (
    <>
      <h3 id="backend-in-use">Back end{picked && `: ${BACKEND_NAMES[picked]}`}</h3>
      <ul class="stack">
        {BACKENDS.map((backend) => (
          <li key={backend} class={backend === picked ? 'speed picked' : 'speed'} id={`speed-${backend}`}>
            <strong>
              {BACKEND_NAMES[backend]} {backend === picked && <span class="badge">Picked</span>}
            </strong>
            {hasSpeeds && <Speed backend={backend} />}
            <span class="note">{detailOf(backend)}</span>
          </li>
        ))}
      </ul>
    </>
  );
}

function Overrides(): JSX.Element {
  const options = useStore(engineOptions);
  const switchingTo = useStore(device, (state) => state.switchingTo);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  return (
    <>
      <Segments
        label="Run on"
        value={switchingTo ?? options.backend}
        options={optionsOf({ auto: 'Automatic', ...BACKEND_NAMES })}
        onChange={chooseBackend}
      />
      <div class="row fields">
        <Select label="Policy" value={options.policy} options={optionsOf(POLICIES)} onChange={choosePolicy} />
        <Select
          label="Precision on a GPU"
          value={options.precision}
          options={optionsOf(PRECISIONS)}
          disabled={isBusy}
          onChange={choosePrecision}
        />
      </div>
    </>
  );
}

/** The fastest GPU beside the processor. */
function comparison({ ratio, imagesPerSecond, isPredicted }: BackendChoice): string | null {
  if (ratio === null) return null;
  const speedOf = (backend: BackendName): number => imagesPerSecond[backend] ?? 0;
  const [gpu] = BACKENDS.filter((backend) => backend !== 'wasm').sort((a, b) => speedOf(b) - speedOf(a));
  const figure = `${isPredicted[gpu] ? 'an estimated ' : ''}${Number(ratio.toPrecision(2))}`;
  return `${BACKEND_NAMES[gpu]}'s speed is ${figure} times WebAssembly's.`;
}

function Reason(): JSX.Element {
  const picked = usePickedBackend();
  const { capabilities, choice, switchingTo } = useStore(device);
  const chosen = useStore(engineOptions, ({ backend }) => backend);
  const wanted = switchingTo ?? chosen;
  const isObeyed = wanted !== 'auto' && (picked ?? wanted) === wanted;
  // The list above already tells why a back end is missing.
  const listed = BACKENDS.map((backend) => (capabilities && obstacleTo(backend, capabilities)) ?? '');
  const reason = choice && listed.reduce((text, told) => text.replace(told, ''), messageOf(choice.reason));
  return (
    <p class="reason" id="reason" aria-live="polite">
      {wanted !== 'auto' && `You chose ${BACKEND_NAMES[wanted]}. `}
      {!isObeyed && reason}
    </p>
  );
}

/** For a project whose network is the page's own. */
export function BackendPanel(): JSX.Element {
  const { choice, benchmarking } = useStore(device);
  return (
    <div class="stack backends">
      <BackendList hasSpeeds />
      <Reason />
      <div class="row">
        <span class="note grow" id="ratio">
          {choice && comparison(choice)}
        </span>
        <Button disabled={benchmarking} action={benchmark}>
          Time again
        </Button>
      </div>
      <Overrides />
    </div>
  );
}

/** The whole panel, for a project that trains by a recipe. It needs no model. */
export function EngineChoices(): JSX.Element {
  return (
    <Panel id="engine" title="Status" note="Where the work runs. A change takes effect when training next starts.">
      <div class="columns choices">
        <div class="stack backends">
          <BackendList hasSpeeds={false} />
          <Overrides />
        </div>
        <div class="stack">
          <DeviceFacts />
        </div>
      </div>
      <BackendCheck />
    </Panel>
  );
}
