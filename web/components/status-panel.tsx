// All about where and how the network runs: back ends, device, memory, live view, profile and advice.
import type { Advice, BackendName, MemoryReport, Profile } from 'convlet';
import type { Spread } from 'convlet/live';
import type { JSX } from 'preact';
import { device, examine, report } from '../learning/device.js';
import { liveMeasures, pacing } from '../learning/live.js';
import { messageOf, tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { BackendCheck } from './backend-check.js';
import { BackendPanel } from './backend-panel.js';
import { DeviceFacts } from './device-facts.js';
import { copyText } from './download.js';
import { Button, NumberField } from './fields.js';
import { Facts, Panel } from './panel.js';
import { BACKEND_NAMES, byteSize, milliseconds, NO_FIGURE, percent, whole } from './wording.js';

const COSTLIEST_LAYERS = 24;

function MemoryChart({ readings }: { readings: MemoryReport[] }): JSX.Element {
  const heap = readings.map(({ heapBytes }) => heapBytes);
  const gpu = readings.map(({ textureBytes, bufferBytes }) => textureBytes + bufferBytes);
  const top = Math.max(1, ...heap, ...gpu);
  const points = (series: number[]) =>
    series.map((bytes, at) => `${(100 * at) / Math.max(series.length - 1, 1)},${98 - (96 * bytes) / top}`).join(' ');
  return (
    <figure class="chart memory">
      <figcaption>
        <span class="key">WebAssembly {byteSize(heap.at(-1) ?? 0)}</span>
        <span class="key second">GPU {byteSize(gpu.at(-1) ?? 0)}</span>
      </figcaption>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`Memory over time, at most ${byteSize(top)}`}
      >
        <polyline points={points(heap)} stroke="var(--accent)" />
        <polyline points={points(gpu)} stroke="var(--second)" />
      </svg>
    </figure>
  );
}

function LiveKnobs(): JSX.Element {
  const { maxFps, maxBufferedFrames } = useStore(pacing);
  // Each reading of memory renders this again, which also refreshes the measures.
  useStore(device, ({ memory }) => memory);
  const measures = liveMeasures();
  const delay = (spread?: Spread | null) => (spread ? milliseconds(spread.mean) : NO_FIGURE);
  return (
    <>
      <div class="row fields">
        <NumberField
          label="Most frames a second"
          min={1}
          max={120}
          value={maxFps}
          onChange={(value) => pacing.set({ maxFps: value })}
        />
        <NumberField
          label="Buffered frames"
          max={64}
          value={maxBufferedFrames}
          onChange={(value) => pacing.set({ maxBufferedFrames: value })}
        />
      </div>
      <Facts
        facts={{
          'Frame rate': measures?.fps ? `${measures.fps.mean.toFixed(1)} a second` : NO_FIGURE,
          'Presentation delay': delay(measures?.presentationDelayMs),
          'Reaction delay': delay(measures?.reactionDelayMs),
        }}
      />
    </>
  );
}

function ProfileList({ profile }: { profile: Profile }): JSX.Element {
  const rows = profile.layers.map(({ name, forward, backward, update }) => ({
    name,
    ms: forward.ms + backward.ms + update.ms,
  }));
  const least = rows.map(({ ms }) => ms).sort((a, b) => b - a)[COSTLIEST_LAYERS] ?? 0;
  return (
    <ul class="ranking" aria-label={`Time of one step on ${BACKEND_NAMES[profile.backend]}, by layer`}>
      {rows
        .filter(({ ms }) => ms > least)
        .map(({ name, ms }) => (
          <li key={name}>
            <span>{name}</span>
            <span class="bar">
              <span style={{ width: percent(ms / profile.ms, 1) }} />
            </span>
            <span class="note">{milliseconds(ms)}</span>
          </li>
        ))}
    </ul>
  );
}

function AdviceList({ advice }: { advice: Advice }): JSX.Element {
  const sizes = Object.entries(advice.batchSizes).flatMap(([backend, best]) =>
    best
      ? `On ${BACKEND_NAMES[backend as BackendName]}, batches of ${best.batchSize} reach ${whole(best.imagesPerSecond)} images/s.`
      : [],
  );
  return (
    <ul class="stack note" aria-label="Advice">
      {[...sizes, ...advice.hints.map(({ message }) => messageOf(message))].map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}

export function StatusPanel(): JSX.Element {
  const { memory, profile, advice, examining } = useStore(device);
  return (
    <Panel
      id="engine"
      title="Status"
      note="Where the work runs, and how fast. You can switch the back end while it learns."
    >
      <div class="columns">
        <BackendPanel />
        <div class="stack">
          <DeviceFacts />
          <h3>Memory, over the last two minutes</h3>
          <MemoryChart readings={memory} />
        </div>
        <div class="stack">
          <h3>Live view</h3>
          <LiveKnobs />
          <h3>Where the time goes</h3>
          {profile && <ProfileList profile={profile} />}
          {advice && <AdviceList advice={advice} />}
          <div class="row">
            <Button disabled={examining} action={examine}>
              {examining ? 'Measuring…' : 'Profile and advise'}
            </Button>
            <Button action={() => copyText(report()).then(() => tell('The report is on the clipboard.'))}>
              Copy the report
            </Button>
          </div>
        </div>
      </div>
      <BackendCheck />
    </Panel>
  );
}
