// The live prediction, and the map of the pixels that drove it.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { live } from '../learning/live.js';
import { network } from '../learning/network.js';
import { MAP_CELLS, occlusionMap } from '../learning/occlusion.js';
import { toRanking } from '../learning/recipe-model.js';
import { training } from '../learning/training.js';
import { project } from '../project/current.js';
import { classIdsOf } from '../samples/samples.js';
import { showError } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { PictureView, Pixels } from './pictures.js';
import { ClassAnswer } from './ranking.js';

const MAP_SPACING_MS = 500;
const MAP_COLOUR = [255, 110, 0];
const MAP_OPACITY = 200;

/** Renews the map whenever the image or the checkpoint has changed, one at a time and with a rest in between. */
function useOcclusionMap(): ImageData | null {
  const model = useStore(network, (state) => state.model);
  const hasProbe = useStore(live, ({ probe }) => probe !== null);
  const [map, setMap] = useState<ImageData | null>(null);
  useEffect(() => {
    setMap(null);
    if (!model || !hasProbe) return;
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
  }, [model, hasProbe]);
  return map;
}

export function Prediction(): JSX.Element {
  const { probe, frame } = useStore(live);
  const classes = useStore(project, (state) => state.classes);
  const hasLearnt = useStore(training, ({ run }) => run !== null);
  const map = useOcclusionMap();
  const predictions = (probe && frame?.predictions.filter(({ index }) => index < classes.length)) || [];
  return (
    <div class="stack prediction">
      <ClassAnswer ranking={toRanking(predictions, classIdsOf({ classes }))} />
      {!hasLearnt && <p class="note">It has learnt nothing yet, so it can only guess.</p>}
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
