// Which classes are taken for which. A cell can be opened.
import type { JSX } from 'preact';
import { Button } from './fields.js';
import { percent } from './wording.js';

/** Places among the names. */
export type Cell = [truth: number, guess: number];

export function ConfusionMatrix({
  cells,
  names,
  open,
  onOpen,
}: {
  /** One for each sample. */
  cells: Cell[];
  names: string[];
  open: Cell | null;
  onOpen: (cell: Cell | null) => void;
}): JSX.Element {
  const counts = names.map(() => names.map(() => 0));
  for (const [truth, guess] of cells) counts[truth][guess]++;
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
