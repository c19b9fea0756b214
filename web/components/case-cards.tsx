// One held-back sample with its truth and the model's answer.
import type { JSX } from 'preact';
import { type Case, faultsOf, foundTags, isRight } from '../learning/judging.js';
import { project } from '../project/current.js';
import type { Box, Mask, Photo } from '../project/project.js';
import { readRegions } from '../samples/masks.js';
import { classIdsOf } from '../samples/samples.js';
import { selection } from '../samples/selection.js';
import { useStore } from '../state/store.js';
import { type ClassLooks, useClassLooks } from './class-looks.js';
import { Button } from './fields.js';
import { useResult } from './hooks.js';
import { BoxMarks, RegionMarks, Scene } from './marks.js';
import { FileView, Thumbnail } from './pictures.js';
import { numberText } from './score-names.js';
import { percent } from './wording.js';

export function ClassCard({ each }: { each: Case }): JSX.Element {
  const looks = useClassLooks();
  const [truth, { classId, probability }] = [looks.nameOf(each.sample.annotation.classId!), each.ranking![0]];
  return (
    <div class={isRight(each) ? 'card right' : 'card wrong'}>
      <Thumbnail sample={each.sample} label={truth} />
      <span class="name">{looks.nameOf(classId)}</span>
      <span class="note">{isRight(each) ? `✓ ${percent(probability)}` : truth}</span>
    </div>
  );
}

function MaskMarks({ photo, mask }: { photo: Photo; mask: Mask }): JSX.Element | null {
  const classes = useStore(project, (state) => state.classes);
  const regions = useResult(() => readRegions(mask, photo, classIdsOf({ classes })), [mask.file, classes]);
  return regions ? <RegionMarks regions={regions} /> : null;
}

interface Comparison {
  /** To draw on the photo: the truth, and the answer. */
  marks?: [JSX.Element, JSX.Element];
  text: string;
}

function compare(each: Case, threshold: number, looks: ClassLooks): Comparison {
  const [photo, truth] = [each.sample.photo!, each.sample.annotation];
  if (each.mask) {
    return {
      marks: [<MaskMarks photo={photo} mask={truth.mask!} />, <MaskMarks photo={photo} mask={each.mask} />],
      text: `${percent(each.wrongShare!)} of the marked pixels are wrong`,
    };
  }
  if (each.boxes) {
    const found = each.boxes.filter(({ score }) => score >= threshold);
    const { missed, extra } = faultsOf(truth.boxes!, found);
    const draw = (boxes: Box[], wrong: Box[]) => (
      <BoxMarks photo={photo} marks={boxes.map((box) => ({ box, isFaint: !wrong.includes(box) }))} />
    );
    return {
      marks: [draw(truth.boxes!, missed), draw(found, extra)],
      text: `${missed.length} missed, ${extra.length} too many`,
    };
  }
  const names = (ids: number[]): string => ids.map((id) => looks.nameOf(id)).join(', ') || 'nothing';
  const numbers = (values: Record<number, number>): string =>
    Object.keys(each.values!)
      .map((id) => numberText(values[Number(id)] ?? NaN))
      .join(', ');
  const [yours, its] = each.values
    ? [numbers(truth.values!), numbers(each.values)]
    : [names(truth.tags!), names(foundTags(each))];
  return { text: `Yours: ${yours}. Its answer: ${its}` };
}

/** A wrong answer is often a wrong annotation, so the card leads to its photo. */
export function PhotoCard({ each }: { each: Case }): JSX.Element {
  const { marks, text } = compare(
    each,
    useStore(project, ({ settings }) => settings.threshold),
    useClassLooks(),
  );
  const photo = each.sample.photo!;
  function open(): void {
    selection.set({ photoId: photo.id });
    document.getElementById('annotate')!.scrollIntoView();
  }
  return (
    <div class="photo-card">
      <div class="pair">
        {(marks ? ['Yours', 'Its answer'] : ['']).map((title, at) => (
          <figure key={title}>
            <Scene size={photo} label={`${title} ${photo.name}`}>
              <FileView file={photo.file} />
              {marks?.[at]}
            </Scene>
            {title && <figcaption class="note">{title}</figcaption>}
          </figure>
        ))}
      </div>
      <div class="row">
        <span class="note grow">{text}</span>
        <Button class="quiet" aria-label={`Open ${photo.name}`} action={open}>
          Open
        </Button>
      </div>
    </div>
  );
}
