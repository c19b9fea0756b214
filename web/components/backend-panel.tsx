// The speed of both back ends on this device, the pick, and the user's override.
import type { BackendName } from 'convlet';
import type { JSX } from 'preact';
import type { Session } from '../state/session.js';
import type { BackendSetting, State } from '../state/state.js';
import { BACKEND_NAMES, counted, percent, whole } from './wording.js';

const SETTINGS: Record<BackendSetting, string> = { auto: 'Automatic', ...BACKEND_NAMES };

function Speed({ backend, detail, state }: { backend: BackendName; detail: string; state: State }): JSX.Element {
  const { choice, benchmarking } = state;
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

export function BackendPanel({ state, session }: { state: State; session: Session }): JSX.Element {
  const processor = state.threads === null ? '' : `, ${counted(state.threads, 'thread')}`;
  return (
    <section class="panel backends" aria-labelledby="backends-title">
      <h2 id="backends-title">Back end</h2>
      <p class="note">One step of this network, timed on your device.</p>
      <ul>
        <Speed backend="wasm" detail={`SIMD on the processor${processor}`} state={state} />
        <Speed backend="webgl" detail="Shaders on the graphics driver" state={state} />
      </ul>
      <p class="reason" id="reason" aria-live="polite">
        {state.choice?.reason}
      </p>
      {!crossOriginIsolated && (
        <p class="note">This server does not send the isolation headers, so the processor runs one thread.</p>
      )}
      <fieldset class="segments">
        <legend>Run on</legend>
        <div>
          {(Object.keys(SETTINGS) as BackendSetting[]).map((setting) => (
            <label key={setting}>
              <input
                type="radio"
                name="backend"
                value={setting}
                checked={state.setting === setting}
                onChange={() => void session.chooseBackend(setting)}
              />
              {SETTINGS[setting]}
            </label>
          ))}
        </div>
        <p class="note">You can switch while it learns.</p>
      </fieldset>
    </section>
  );
}
