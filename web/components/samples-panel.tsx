// How the network does on the samples that it never learns from: a confusion matrix, whose cells open their images.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { guesses, type Guess } from '../learning/guesses.js';
import { project } from '../project/current.js';
import { useStore } from '../state/store.js';
import { Button } from './fields.js';
import { Panel } from './panel.js';
import { Gallery, Thumbnail } from './pictures.js';
import { counted, percent } from './wording.js';

const MOST_CLASSES = 30;

type Cell = [truth: number, guess: number];

function Matrix({
  all,
  names,
  open,
  onOpen,
}: {
  all: Guess[];
  names: string[];
  open: Cell | null;
  onOpen: (cell: Cell | null) => void;
}): JSX.Element {
  const counts = names.map(() => names.map(() => 0));
  for (const { sample, guess } of all) counts[sample.target][guess]++;
  function cell(count: number, truth: number, guess: number): JSX.Element {
    const isOpen = open?.[0] === truth && open[1] === guess;
    const share = count / counts[truth].reduce((a, b) => a + b);
    const background = `color-mix(in srgb, var(${truth === guess ? '--accent' : '--bad'}) ${percent(0.42 * Math.sqrt(share))}, transparent)`;
    return (
      <Button
        style={{ background }}
        aria-label={`${count}: ${names[truth]} taken for ${names[guess]}`}
        aria-pressed={isOpen}
        action={() => onOpen(isOpen ? null : [truth, guess])}
      >
        {count}
      </Button>
    );
  }
  return (
    <div class="scrolls">
      <table class="confusion" aria-label="Confusion matrix">
        <thead>
          <tr>
            <td />
            {names.map((name) => (
              <th key={name} scope="col">
                <span>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {counts.map((row, truth) => (
            <tr key={truth}>
              <th scope="row">
                <span>{names[truth]}</span>
              </th>
              {row.map((count, guess) => (
                <td key={guess}>{count > 0 && cell(count, truth, guess)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function SamplesPanel(): JSX.Element {
  const names = useStore(project, ({ classes }) => classes).map(({ name }) => name);
  const { all: known } = useStore(guesses);
  const all = useMemo(
    () => known.filter(({ sample, guess }) => Math.max(sample.target, guess) < names.length),
    [known, names.length],
  );
  const [chosen, setOpen] = useState<Cell | null>(null);
  const open = chosen && Math.max(...chosen) < names.length ? chosen : null;
  const shown = open ? all.filter(({ sample, guess }) => sample.target === open[0] && guess === open[1]) : all;
  const note =
    all.length > 0
      ? 'On samples that it has never learnt from. Rows are the truth, columns its answers; a cell opens its images.'
      : 'After the first epoch, this shows which classes it mixes up.';
  return (
    <Panel id="samples" title="Hits and misses" note={note}>
      {all.length > 0 && (
        <div class="columns">
          {names.length <= MOST_CLASSES && <Matrix all={all} names={names} open={open} onOpen={setOpen} />}
          <div class="stack">
            <h3>
              {open ? `${names[open[0]]} taken for ${names[open[1]]}` : 'All of them'}: {counted(shown.length, 'image')}
            </h3>
            <Gallery key={String(open)} samples={shown.map(({ sample }) => sample)}>
              {(sample, at) => {
                const { guess, probability } = shown[at];
                const isRight = guess === sample.target;
                return (
                  <div class={isRight ? 'card right' : 'card wrong'}>
                    <Thumbnail sample={sample} label={names[sample.target]} />
                    <span class="name">{names[guess]}</span>
                    <span class="note">{isRight ? `✓ ${percent(probability)}` : names[sample.target]}</span>
                  </div>
                );
              }}
            </Gallery>
          </div>
        </div>
      )}
    </Panel>
  );
}
