// A model's answer for one image as words and bars, and the threshold under which it is not sure.
import type { JSX } from 'preact';
import type { Guess } from '../learning/recipe-model.js';
import { editSettings, project } from '../project/current.js';
import { useStore } from '../state/store.js';
import { useClassLooks } from './class-looks.js';
import { percent } from './wording.js';

const SHOWN_CLASSES = 4;

export function Verdict({ text }: { text: string | undefined }): JSX.Element {
  return (
    <div class="figure">
      <label for="verdict">Prediction</label>
      <output id="verdict" class={text ? undefined : 'unmeasured'} aria-live="off">
        {text ?? 'Show it something'}
      </output>
    </div>
  );
}

/** `probability` sets the length of a bar, and may be any share. */
export function Bars({ guesses }: { guesses: Guess[] }): JSX.Element {
  const looks = useClassLooks();
  return (
    <ul class="ranking">
      {guesses.map(({ classId, probability }, at) => (
        <li key={at}>
          <span>{looks.nameOf(classId)}</span>
          <span class="bar">
            <span style={{ width: percent(probability, 1) }} />
          </span>
          <span class="note">{percent(probability)}</span>
        </li>
      ))}
    </ul>
  );
}

/** `title` is followed by the value. */
export function Threshold({ title, least = 0 }: { title: string; least?: number }): JSX.Element {
  const threshold = useStore(project, ({ settings }) => settings.threshold);
  return (
    <label class="field">
      <span>
        {title} {percent(threshold)}
      </span>
      <input
        type="range"
        min={least}
        max={1}
        step={0.05}
        value={threshold}
        onInput={(event) => editSettings({ threshold: event.currentTarget.valueAsNumber })}
      />
    </label>
  );
}

/** Of one class among several, best first. It is empty while there is no answer. */
export function ClassAnswer({ ranking }: { ranking: Guess[] }): JSX.Element {
  const [threshold, looks] = [useStore(project, ({ settings }) => settings.threshold), useClassLooks()];
  const best = ranking.at(0);
  return (
    <>
      <Verdict text={best && (best.probability < threshold ? 'Not sure' : looks.nameOf(best.classId))} />
      <Bars guesses={ranking.slice(0, SHOWN_CLASSES)} />
      <Threshold title="“Not sure” under" />
    </>
  );
}
