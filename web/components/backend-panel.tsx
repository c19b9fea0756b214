// The speed of both back ends on this device, the pick, and the user's overrides.
import type { BackendName } from 'convlet';
import type { JSX } from 'preact';
import { benchmark, chooseBackend, choosePolicy, choosePrecision, device } from '../learning/device.js';
import { engineOptions } from '../learning/engine-options.js';
import { training } from '../learning/training.js';
import { useStore } from '../state/store.js';
import { Button, optionsOf, Segments, Select } from './fields.js';
import { BACKEND_NAMES, counted, percent, whole } from './wording.js';

const BACKENDS = optionsOf({ auto: 'Automatic', ...BACKEND_NAMES });
const POLICIES = optionsOf({ fastest: 'Fastest', lowLatency: 'Low latency', lowPower: 'Low power' });
const PRECISIONS = optionsOf({ float32: 'Full (float32)', float16: 'Half (float16)' });

function Speed({ backend, detail }: { backend: BackendName; detail: string }): JSX.Element {
  const { choice, benchmarking } = useStore(device);
  const speed = choice?.imagesPerSecond[backend] ?? null;
  const best = Math.max(...Object.values(choice?.imagesPerSecond ?? {}).map((value) => value ?? 0));
  const picked = choice?.backend === backend;
  return (
    <li class={picked ? 'speed picked' : 'speed'} id={`speed-${backend}`}>
      <strong>
        {BACKEND_NAMES[backend]} {picked && <span class="badge">Picked</span>}
      </strong>
      <span class="rate">
        {speed === null ? (
          <span class="note">{benchmarking ? 'Timing…' : 'Not timed'}</span>
        ) : (
          <>
            <b>{whole(speed)}</b> images/s
          </>
        )}
      </span>
      <span class="bar">
        <span style={{ width: percent(speed === null ? 0 : speed / best, 1) }} />
      </span>
      <span class="note">{detail}</span>
    </li>
  );
}

export function BackendPanel(): JSX.Element {
  const { choice, backend, threads, benchmarking } = useStore(device);
  const options = useStore(engineOptions);
  const isBusy = useStore(training, ({ phase }) => phase !== 'idle');
  const inUse = useStore(training, (state) => state.backend) ?? backend;
  return (
    <div class="stack backends">
      <h3>Back end{inUse && `: ${BACKEND_NAMES[inUse]}`}</h3>
      <ul class="stack">
        <Speed
          backend="wasm"
          detail={`SIMD on the processor${threads === null ? '' : `, ${counted(threads, 'thread')}`}`}
        />
        <Speed backend="webgl" detail="Shaders on the graphics driver" />
      </ul>
      <p class="reason" id="reason" aria-live="polite">
        {options.backend !== 'auto' && `You chose ${BACKEND_NAMES[options.backend]}. `}
        {choice?.reason}
      </p>
      <div class="row">
        <span class="note grow" id="ratio">
          {choice?.ratio != null && `WebGL's speed is ${choice.ratio.toPrecision(2)} times WebAssembly's.`}
        </span>
        <Button disabled={benchmarking} action={benchmark}>
          Time again
        </Button>
      </div>
      <Segments label="Run on" value={options.backend} options={BACKENDS} onChange={chooseBackend} />
      <div class="row fields">
        <Select label="Policy" value={options.policy} options={POLICIES} onChange={choosePolicy} />
        <Select
          label="Precision on WebGL"
          value={options.precision}
          options={PRECISIONS}
          disabled={isBusy}
          onChange={choosePrecision}
        />
      </div>
    </div>
  );
}
