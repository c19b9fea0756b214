// Shows what was found in the user's files, lets the user change where it goes, and tells what came of it.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Tally } from '../importing/adding.js';
import {
  type Finding,
  fits,
  type FoundSample,
  type Group,
  isRow,
  type Skipped,
  totalOf,
} from '../importing/finding.js';
import { addFinding, closeImport, importing, type ImportStage } from '../importing/import.js';
import { training } from '../learning/training.js';
import { project } from '../project/current.js';
import { sortsIntoClasses } from '../project/project.js';
import { tell } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Dialog } from './dialog.js';
import { Button, Check, Segments, Select } from './fields.js';
import { useResult } from './hooks.js';
import { FileView, PictureView } from './pictures.js';
import { counted, whole } from './wording.js';

const NAMES_ID = 'class-names';
const SHOWN_SAMPLES = 3;
const GROUPS_WITH_PICTURES = 12;
const BLANK_MEANINGS = [
  [true, 'show none of the classes'],
  [false, 'are still to be annotated'],
] as const;
const READINGS = [
  ['top', 'The top folders'],
  ['inner', 'The inner folders'],
] as const;

/** Nothing is shown of a file that the browser cannot draw itself, such as HEIC. */
function Glimpse({ sample }: { sample: FoundSample }): JSX.Element | null {
  const file = useResult(async () => {
    if (isRow(sample) || !/\.(jpe?g|jfif|png|webp|gif|bmp)$/i.test(sample.name)) return undefined;
    return sample.read().catch(() => undefined);
  }, [sample]);
  return isRow(sample) ? <PictureView picture={sample.picture} /> : file ? <FileView file={file} /> : null;
}

function Details({
  summary,
  lines,
  isOpen,
}: {
  summary: string;
  lines: string[];
  isOpen?: boolean;
}): JSX.Element | null {
  if (lines.length === 0) return null;
  return (
    <details open={isOpen}>
      <summary>{summary}</summary>
      <ul class="note file-list" tabIndex={0} aria-label={summary}>
        {lines.map((line, at) => (
          <li key={at}>{line}</li>
        ))}
      </ul>
    </details>
  );
}

function LeftOut({ skipped, isOpen }: { skipped: Skipped[]; isOpen?: boolean }): JSX.Element {
  const lines = skipped.map(({ name, reason }) => (reason.includes(name) ? reason : `${name}: ${reason}`));
  return <Details summary={`${counted(skipped.length, 'file')} left out`} lines={lines} isOpen={isOpen} />;
}

function GroupList({
  groups,
  hasClasses,
  onChange,
}: {
  groups: Group[];
  hasClasses: boolean;
  onChange: (groups: Group[]) => void;
}): JSX.Element {
  const change = (at: number, changes: Partial<Group>) => onChange(groups.with(at, { ...groups[at], ...changes }));
  return (
    <ul class="groups">
      {groups.map(({ title, samples, className, isTaken, showsNone }, at) => (
        <li key={at}>
          <label class="check">
            <input
              type="checkbox"
              checked={isTaken}
              onChange={(event) => change(at, { isTaken: event.currentTarget.checked })}
            />
            <span>
              <b>{title}</b> <span class="note">{counted(samples.length, 'image')}</span>
            </span>
          </label>
          <span class="glimpses">
            {at < GROUPS_WITH_PICTURES &&
              samples.slice(0, SHOWN_SAMPLES).map((sample, place) => <Glimpse key={place} sample={sample} />)}
          </span>
          {showsNone !== undefined && (
            <Select
              label="These photos"
              value={showsNone}
              options={BLANK_MEANINGS}
              disabled={!isTaken}
              onChange={(value) => change(at, { showsNone: value })}
            />
          )}
          {hasClasses && (
            <input
              type="text"
              aria-label={`Class for ${title}`}
              placeholder="Class"
              list={NAMES_ID}
              maxLength={100}
              value={className}
              disabled={!isTaken}
              onInput={(event) => change(at, { className: event.currentTarget.value })}
            />
          )}
        </li>
      ))}
    </ul>
  );
}

/** Labels of the same name join one class. */
function LabelNames({
  labels,
  names,
  onChange,
}: {
  labels: string[];
  names: string[];
  onChange: (names: string[]) => void;
}): JSX.Element {
  return (
    <fieldset class="label-names">
      <legend class="note">Its classes, which you can rename or join with the project's</legend>
      {labels.map((label, at) => (
        <input
          key={at}
          type="text"
          aria-label={`Class for ${label}`}
          placeholder={label}
          list={NAMES_ID}
          maxLength={100}
          value={names[at]}
          onInput={(event) => onChange(names.with(at, event.currentTarget.value))}
        />
      ))}
    </fieldset>
  );
}

function Choosing({ finding }: { finding: Finding }): JSX.Element {
  const { name, kind, classes, photos, usesLayers, isExample } = useStore(project);
  const hasRun = useStore(training, ({ run, phase }) => run !== null || phase !== 'idle');
  const { format, labels, readings, problem, notes, skipped } = finding;
  const [edited, setGroups] = useState(finding.groups);
  const [reading, setReading] = useState<'top' | 'inner'>(readings?.inner === finding.groups ? 'inner' : 'top');
  const [names, setNames] = useState(labels);
  const [replaces, setReplaces] = useState(false);
  const settled = { ...finding, labels: names.map((own, at) => own.trim().normalize() || labels[at]), replaces };
  const isFit = fits(finding, kind);
  const hasClasses = sortsIntoClasses(isFit ? kind : finding.kind);
  const groups = edited.map((group) => ({ ...group, className: group.className.trim().normalize() }));
  const taken = groups.filter(({ isTaken }) => isTaken);
  const unnamed = hasClasses && taken.find(({ className }) => !className);
  const isReady = taken.length > 0 && !unnamed;
  const addsClasses = hasClasses && taken.some(({ className }) => classes.every((own) => own.name !== className));
  const prefersNew = !isFit || (isExample && addsClasses);
  const total = finding.groups.reduce((count, { samples }) => count + samples.length, 0);
  function read(next: 'top' | 'inner'): void {
    setReading(next);
    setGroups(readings![next]);
  }
  return (
    <>
      <p id="found">
        {counted(total, 'image')}
        {format && format !== 'arrays' && `, annotated in ${format}`}.
      </p>
      {problem && (
        <p class="problem" role="alert">
          The annotations cannot be read. {problem}
        </p>
      )}
      {readings && <Segments label="The classes are named by" value={reading} options={READINGS} onChange={read} />}
      <GroupList groups={edited} hasClasses={hasClasses} onChange={setGroups} />
      {!hasClasses && labels.length > 0 && <LabelNames labels={labels} names={names} onChange={setNames} />}
      {!hasClasses && format && isFit && photos.length > 0 && (
        <Check label="Replace the annotations of photos that the project has" value={replaces} onChange={setReplaces} />
      )}
      <datalist id={NAMES_ID}>
        {classes.map((own) => (
          <option key={own.id} value={own.name} />
        ))}
      </datalist>
      <Details summary={counted(notes.length, 'note')} lines={notes} />
      <LeftOut skipped={skipped} />
      <p class="note" role="status">
        {unnamed && `Name a class for “${unnamed.title}”. `}
        {!isFit && `These are for a project of ${finding.kind}, and “${name}” is one of ${kind}.`}
        {isFit &&
          usesLayers &&
          hasRun &&
          addsClasses &&
          `New classes end the run of “${name}”: its network starts from new weights. Undo brings the run back.`}
      </p>
      <div class="row actions">
        <Button action={closeImport}>Cancel</Button>
        {(!isFit || hasClasses) && (
          <Button
            class={prefersNew ? 'primary' : undefined}
            disabled={!isReady}
            action={() => addFinding(settled, groups, true)}
          >
            Start a new project
          </Button>
        )}
        {isFit && (
          <Button
            class={prefersNew ? undefined : 'primary'}
            disabled={!isReady}
            action={() => addFinding(settled, groups, false)}
          >
            Add {whole(totalOf(groups))} to this project
          </Button>
        )}
      </div>
    </>
  );
}

function tallyText({ added, annotated, enlarged, duplicates }: Tally): string {
  const sentences = [
    `Added ${counted(added, 'sample')}.`,
    annotated > 0 && `Annotated ${counted(annotated, 'photo')} that the project had.`,
    enlarged > 0 && `Replaced ${counted(enlarged, 'small sample')} with the full photo.`,
    duplicates > 0 && `Skipped ${counted(duplicates, 'duplicate')}.`,
    added + annotated + enlarged > 0 && 'Undo takes the import back.',
  ];
  return sentences.filter(Boolean).join(' ');
}

function Finished({ tally }: { tally: Tally }): JSX.Element {
  return (
    <>
      <p role="status">{tallyText(tally)}</p>
      <LeftOut skipped={tally.skipped} isOpen />
      <div class="row actions">
        <Button class="primary" action={closeImport}>
          Close
        </Button>
      </div>
    </>
  );
}

function Waiting({ stage }: { stage: ImportStage }): JSX.Element {
  const share = stage.name === 'adding' && { value: stage.done, max: stage.total };
  function cancel(): void {
    closeImport();
    tell('The import was stopped, and nothing was added.');
  }
  return (
    <div class="row">
      <progress class="grow" aria-label="Files read" {...share} />
      {share && <span class="note">{`${whole(share.value)} of ${whole(share.max)}`}</span>}
      <Button action={cancel}>Cancel</Button>
    </div>
  );
}

const TITLES = {
  surveying: 'Looking at your files',
  choosing: 'What was found',
  adding: 'Adding',
  finished: 'Some files were left out',
};

export function ImportDialog(): JSX.Element | null {
  const { stage } = useStore(importing);
  const isClean = stage?.name === 'finished' && stage.tally.skipped.length === 0;
  useEffect(() => {
    if (!isClean) return;
    tell(tallyText(stage.tally));
    closeImport();
  }, [stage]);
  if (!stage || isClean) return null;
  return (
    <Dialog key={stage.name} title={TITLES[stage.name]} onClose={closeImport}>
      {stage.name === 'choosing' ? (
        <Choosing finding={stage.finding} />
      ) : stage.name === 'finished' ? (
        <Finished tally={stage.tally} />
      ) : (
        <Waiting stage={stage} />
      )}
    </Dialog>
  );
}
