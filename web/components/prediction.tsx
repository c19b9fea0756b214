// The live prediction, and the map of the pixels that drove it.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { live } from '../learning/live.js';
import { network } from '../learning/network.js';
import { MAP_CELLS, occlusionMap } from '../learning/scores.js';
import { training } from '../learning/training.js';
import { editSettings, project } from '../project/current.js';
import { showError } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { PictureView, Pixels } from './pictures.js';
import { percent } from './wording.js';

const SHOWN_CLASSES = 4;
const MAP_SPACING_MS = 500;
const MAP_COLOUR = [255, 110, 0];
const MAP_OPACITY = 200;

/** Renews the map whenever the image or the checkpoint has changed, one at a time and with a rest in between. */
function useOcclusionMap(): ImageData | null {
  const model = useStore(network, (state) => state.model);
  const [map, setMap] = useState<ImageData | null>(null);
  useEffect(() => {
    setMap(null);
    if (!model) return;
    const stopper = new AbortController();
    let shown: unknown[] = [];
    async function renew(): Promise<void> {
      const start = performance.now();
      const inputs = [live.value.probe, project.value.checkpoint] as const;
      if (inputs.some((input, at) => input !== shown[at])) {
        shown = [...inputs];
        const cells =
          inputs[0] && inputs[1] && (await occlusionMap(model!, inputs[0], stopper.signal).catch(showError));
        const bytes = cells && Uint8ClampedArray.from(cells.flatMap((fall) => [...MAP_COLOUR, MAP_OPACITY * fall]));
        if (!stopper.signal.aborted) setMap(bytes ? new ImageData(bytes, MAP_CELLS) : null);
      }
      if (!stopper.signal.aborted) setTimeout(() => void renew(), MAP_SPACING_MS + 2 * (performance.now() - start));
    }
    void renew();
    return () => stopper.abort();
  }, [model]);
  return map;
}

export function Prediction(): JSX.Element {
  const { probe, frame } = useStore(live);
  const { classes, settings } = useStore(project);
  const hasLearnt = useStore(training, ({ run }) => run !== null);
  const map = useOcclusionMap();
  const ranking = (probe && frame?.predictions.filter(({ index }) => index < classes.length)) || [];
  const best = ranking.at(0);
  const verdict = best && (best.probability < settings.threshold ? 'Not sure' : classes[best.index].name);
  return (
    <div class="stack prediction">
      <div class="figure">
        <label for="verdict">Prediction</label>
        <output id="verdict" class={best ? undefined : 'unmeasured'} aria-live="off">
          {verdict ?? 'Show it something'}
        </output>
      </div>
      <ul class="ranking">
        {ranking.slice(0, SHOWN_CLASSES).map(({ index, probability }) => (
          <li key={index}>
            <span>{classes[index].name}</span>
            <span class="bar">
              <span style={{ width: percent(probability, 1) }} />
            </span>
            <span class="note">{percent(probability)}</span>
          </li>
        ))}
      </ul>
      {!hasLearnt && <p class="note">It has learnt nothing yet, so it can only guess.</p>}
      <label class="field">
        <span>“Not sure” under {percent(settings.threshold)}</span>
        <input
          type="range"
          min={0}
          max={1}
          step={0.05}
          value={settings.threshold}
          onInput={(event) => editSettings({ threshold: event.currentTarget.valueAsNumber })}
        />
      </label>
      <div class="pair">
        <figure class="preview">
          <PictureView picture={probe} label="The image as the network sees it" />
          <figcaption class="note">What it sees</figcaption>
        </figure>
        <figure class="preview">
          <div class="overlaid">
            <PictureView picture={probe} />
            {map && probe && <Pixels image={map} label="Map of the pixels that drove the answer" />}
          </div>
          <figcaption class="note">What drove the answer</figcaption>
        </figure>
      </div>
    </div>
  );
}
