// Gives a recipe's model a new photo or the camera's frames, and shows its answer.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { foundTags } from '../learning/judging.js';
import { type Answer, type Guess, LEAST_BOX_SCORE, recipeModel, type RecipeModel } from '../learning/recipe-model.js';
import { project } from '../project/current.js';
import { sortsIntoClasses } from '../project/project.js';
import { FRAME_SIDE, fromFrame } from '../samples/images.js';
import type { Regions, Size } from '../samples/masks.js';
import { toPhoto } from '../samples/photos.js';
import { messageOf } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Camera } from './camera.js';
import { useFrames } from './capture.js';
import { useClassLooks } from './class-looks.js';
import { optionsOf, Segments } from './fields.js';
import { useResult } from './hooks.js';
import { BoxMarks, RegionMarks, Scene } from './marks.js';
import { Panel } from './panel.js';
import { FileView, Pixels } from './pictures.js';
import { Bars, ClassAnswer, Threshold, Verdict } from './ranking.js';
import { numberText } from './score-names.js';
import { PhotoPicker } from './understand-panel.js';
import { percent } from './wording.js';

const SOURCES = { photo: 'Photo', camera: 'Live video' };
const MOST_FRAMES_PER_SECOND = 15;
const SHOWN_BOXES = 8;
/** A smaller share of the picture shows as 0%, and is not named as found. */
const LEAST_NAMED_SHARE = 0.005;

/** An image together with the answer that a model gave for it. */
interface Attempt {
  learnt: RecipeModel;
  picture: Blob | ImageData;
  size: Size;
  answer: Answer;
}

/** The share of the pixels that each class has. */
function sharesOf({ data, classIds }: Regions): Guess[] {
  const counts = new Uint32Array(256);
  for (let at = 0; at < data.length; at++) counts[data[at]]++;
  return classIds.map((classId, at) => ({ classId, probability: counts[at + 1] / data.length }));
}

function Words({ answer }: { answer: Answer | undefined }): JSX.Element {
  const [{ kind, settings }, looks] = [useStore(project), useClassLooks()];
  if (sortsIntoClasses(kind)) return <ClassAnswer ranking={answer?.ranking ?? []} />;
  const { ranking, boxes, regions, values } = answer ?? {};
  const sure = boxes
    ?.filter(({ score }) => score >= settings.threshold)
    .map(({ classId, score }) => ({ classId, probability: score }));
  const bars = ranking ?? sure ?? (regions && sharesOf(regions)) ?? [];
  const found = ranking
    ? foundTags({ ranking })
    : bars.filter(({ probability }) => probability >= LEAST_NAMED_SHARE).map(({ classId }) => classId);
  const countOf = (id: number): string => (sure ? `${found.filter((other) => other === id).length} ` : '');
  const parts = values
    ? Object.entries(values).map(([id, value]) => `${looks.nameOf(Number(id))} ${numberText(value)}`)
    : [...new Set(found)].map((id) => countOf(id) + looks.nameOf(id));
  return (
    <>
      <Verdict text={answer && (parts.join(', ') || 'Nothing')} />
      <Bars guesses={sure ? bars.slice(0, SHOWN_BOXES) : bars} />
      {kind === 'objects' && <Threshold title="Show boxes from" least={LEAST_BOX_SCORE} />}
      {regions && <p class="note">The bars are shares of the picture.</p>}
    </>
  );
}

function Outcome({ attempt }: { attempt: Attempt | undefined }): JSX.Element {
  const [threshold, looks] = [useStore(project, ({ settings }) => settings.threshold), useClassLooks()];
  const { boxes, regions } = attempt?.answer ?? {};
  const marks = boxes?.flatMap((box) =>
    box.score < threshold ? [] : { box, label: `${looks.nameOf(box.classId)} ${percent(box.score)}` },
  );
  return (
    <>
      <div class="stack prediction">
        <Words answer={attempt?.answer} />
      </div>
      {attempt && (
        <Scene size={attempt.size} label="The picture with the answer drawn on it">
          {attempt.picture instanceof Blob ? <FileView file={attempt.picture} /> : <Pixels image={attempt.picture} />}
          {marks && <BoxMarks marks={marks} photo={attempt.size} />}
          {regions && <RegionMarks regions={regions} />}
        </Scene>
      )}
    </>
  );
}

/** The model gets the file itself, as it would in the user's own program. */
async function tryFile(learnt: RecipeModel, file: File): Promise<Attempt> {
  const { readImage } = await import('convlet/tasks');
  const pixels = await readImage(file).catch((cause: unknown) => {
    throw new Error(`${file.name}: ${messageOf(cause)}`, { cause });
  });
  const size = { width: pixels.width, height: pixels.height };
  return { learnt, size, picture: (await toPhoto(pixels, file.name)).file, answer: await learnt.answer(file) };
}

function Trial({ learnt }: { learnt: RecipeModel | null }): JSX.Element {
  const [source, setSource] = useState<keyof typeof SOURCES>('photo');
  const [file, setFile] = useState<File | null>(null);
  const [video, setVideo] = useState<HTMLVideoElement | null>(null);
  const [onFrame, setOnFrame] = useState<Attempt | null>(null);
  const onFile = useResult(() => (learnt && file ? tryFile(learnt, file) : undefined), [learnt, file]);
  const sorts = sortsIntoClasses(project.value.kind);
  async function tryFrame(frame: ImageBitmap): Promise<Attempt> {
    const picture = fromFrame(frame, sorts ? FRAME_SIDE : undefined);
    return { learnt: learnt!, picture, size: picture, answer: await learnt!.answer(picture) };
  }
  useFrames(learnt && video, MOST_FRAMES_PER_SECOND, tryFrame, setOnFrame);
  useEffect(() => setOnFrame(null), [video]);
  const attempt = source === 'photo' ? onFile : video && onFrame?.learnt === learnt ? onFrame : undefined;
  return (
    <div class="columns">
      <div class={sorts ? 'stack' : 'stack whole-frames'}>
        <Segments label="Show it" value={source} options={optionsOf(SOURCES)} onChange={setSource} />
        {source === 'photo' ? <PhotoPicker onFile={setFile} /> : <Camera onVideo={setVideo} />}
      </div>
      <Outcome attempt={attempt} />
    </div>
  );
}

export function TryPanel(): JSX.Element {
  const { kind, trained } = useStore(project);
  const learnt = useStore(recipeModel).current;
  const note = trained
    ? 'Show it something that it has never seen.'
    : 'Once it has learnt, try it here on a new photo, or live on the camera.';
  return (
    <Panel id="understand" step={sortsIntoClasses(kind) ? 4 : 5} title="Try" note={note}>
      {trained && <Trial learnt={learnt} />}
    </Panel>
  );
}
