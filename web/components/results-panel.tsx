// How the model does on the samples that it never learns from: a score for each class, and the samples that went worst.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { badnessOf, type Case } from '../learning/judging.js';
import { BACKGROUND_ID, type Results, results } from '../learning/results.js';
import { training } from '../learning/training.js';
import { project } from '../project/current.js';
import { learntModelOf, sortsIntoClasses } from '../project/project.js';
import { useStore } from '../state/store.js';
import { ClassCard, PhotoCard } from './case-cards.js';
import { cssColour, useClassLooks } from './class-looks.js';
import { type Cell, ConfusionMatrix } from './confusion-matrix.js';
import { Panel } from './panel.js';
import { Gallery } from './pictures.js';
import { SCORE_NAMES, scoreText } from './score-names.js';
import { counted, percent, whole } from './wording.js';

const MOST_MATRIX_CLASSES = 30;
const PHOTOS_ON_A_PAGE = 4;
/** With fewer samples, a single one moves the score by more than five points. */
const FEWEST_FOR_A_STEADY_SCORE = 20;

function ClassScores({ latest }: { latest: Results }): JSX.Element {
  const [{ kind, classes }, looks] = [useStore(project), useClassLooks()];
  const { column, unit } = SCORE_NAMES[kind];
  const unknown = classes.filter(({ id }) => latest.classes.every(({ classId }) => classId !== id));
  return (
    <>
      <table class="scores" aria-label="Score of each class">
        <thead>
          <tr>
            <th scope="col">Class</th>
            <th scope="col" colSpan={2}>
              {column}
            </th>
            <th scope="col">{unit}</th>
          </tr>
        </thead>
        <tbody>
          {latest.classes.map(({ classId, score, support }) => (
            <tr key={classId}>
              <th scope="row">
                {(kind === 'objects' || kind === 'regions') && classId !== BACKGROUND_ID && (
                  <span class="swatch" style={{ background: cssColour(looks.colourOf(classId)) }} />
                )}
                {looks.nameOf(classId)}
              </th>
              <td>
                {kind !== 'values' && (
                  <span class="bar">
                    <span style={{ width: percent(score || 0, 1) }} />
                  </span>
                )}
              </td>
              <td>{scoreText(kind, score)}</td>
              <td class="note">{whole(support)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {unknown.length > 0 && (
        <p class="note">
          It has not learnt {unknown.map(({ name }) => `“${name}”`).join(', ')}, which the scores leave out.
        </p>
      )}
    </>
  );
}

function useWorstFirst(cases: Case[]): Case[] {
  const threshold = useStore(project, ({ settings }) => settings.threshold);
  return useMemo(() => {
    const judged = cases.map((each) => ({ each, badness: badnessOf(each, threshold) }));
    return judged.sort((a, b) => b.badness - a.badness).map(({ each }) => each);
  }, [cases, threshold]);
}

function ClassResults({ latest }: { latest: Results }): JSX.Element {
  const [all, looks] = [useWorstFirst(latest.cases), useClassLooks()];
  const [chosen, choose] = useState<[truth: number, guess: number] | null>(null);
  const idsOf = ({ sample, ranking }: Case): number[] => [sample.annotation.classId!, ranking![0].classId];
  // A model may answer with a class that has since been deleted.
  const classIds = useMemo(
    () => [...new Set([...latest.classes.map(({ classId }) => classId), ...all.flatMap(idsOf)])],
    [all],
  );
  const toCell = (ids: number[]) => ids.map((id) => classIds.indexOf(id)) as Cell;
  const cells = useMemo(() => all.map((each) => toCell(idsOf(each))), [all]);
  const shown = chosen ? all.filter((each) => String(idsOf(each)) === String(chosen)) : all;
  return (
    <div class="columns">
      <div class="stack">
        <ClassScores latest={latest} />
      </div>
      {classIds.length <= MOST_MATRIX_CLASSES && (
        <div class="stack">
          <ConfusionMatrix
            cells={cells}
            names={classIds.map((id) => looks.nameOf(id))}
            open={chosen && toCell(chosen)}
            onOpen={(cell) => choose(cell && [classIds[cell[0]], classIds[cell[1]]])}
          />
          <p class="note">Rows are the truth, and columns its answers. A cell opens its images.</p>
        </div>
      )}
      <div class="stack">
        <h3>
          {chosen ? `${looks.nameOf(chosen[0])} taken for ${looks.nameOf(chosen[1])}` : 'The worst first'}:{' '}
          {counted(shown.length, 'image')}
        </h3>
        <Gallery key={String(chosen)} items={shown}>
          {(each) => <ClassCard each={each} />}
        </Gallery>
      </div>
    </div>
  );
}

function PhotoResults({ latest }: { latest: Results }): JSX.Element {
  const cases = useWorstFirst(latest.cases);
  return (
    <div class="columns by-photo">
      <div class="stack">
        <ClassScores latest={latest} />
      </div>
      <div class="stack">
        <h3>The worst first</h3>
        {cases[0].boxes && (
          <p class="note">The bold boxes are those that it missed, and those that it should not have drawn.</p>
        )}
        <Gallery items={cases} pageSize={PHOTOS_ON_A_PAGE}>
          {(each) => <PhotoCard each={each} />}
        </Gallery>
      </div>
    </div>
  );
}

export function ResultsPanel(): JSX.Element {
  const [state, { latest, isScoring }] = [useStore(project), useStore(results)];
  const isBusy = useStore(training, ({ phase }) => phase === 'training');
  function note(): string {
    if (!latest && isScoring) return 'Scoring…';
    if (!latest)
      return learntModelOf(state)
        ? 'No samples were kept for scoring.'
        : 'Once it has learnt, this shows where it goes wrong.';
    const count = latest.cases.length;
    const sentences = [
      `On ${counted(count, 'sample')} that it has never learnt from.`,
      SCORE_NAMES[state.kind].meaning,
      count < FEWEST_FOR_A_STEADY_SCORE && 'With so few, that is a rough figure.',
      !state.usesLayers && (isBusy || state.paused) && 'This is the last finished run, not the present one.',
    ];
    return sentences.filter(Boolean).join(' ');
  }
  return (
    <Panel id="samples" title="Hits and misses" note={note()}>
      {latest && (sortsIntoClasses(state.kind) ? <ClassResults latest={latest} /> : <PhotoResults latest={latest} />)}
    </Panel>
  );
}
