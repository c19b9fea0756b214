// Finds out what the user's files hold: annotated photos, images in folders, or arrays.
import { type AnnotationKind, type ImageSurvey, type Photo, type PhotoSet, surveyImages } from 'convlet/data';
import { type Kind, type Project, type SampleClass, shapeOf } from '../project/project.js';
import { hasDefaultName } from '../samples/classes.js';
import { messageOf } from '../state/notices.js';
import { groupArrays } from './arrays.js';
import { type Finding, type Group, groupBy } from './finding.js';
import { groupByFolders } from './folders.js';

const DATA_SET_NAME = /\.(gz|bin|np[yz])$|idx\d/i;
const MOST_BLANK_SHARE = 0.25;
const MODEL_NAME = /\.(onnx|tflite|safetensors)$|(^|\/)model\.json$/i;

const PROJECT_KINDS: Record<AnnotationKind, Kind> = {
  classes: 'photos',
  boxes: 'objects',
  masks: 'regions',
  tags: 'tags',
  values: 'values',
};

/** This decides for files that can be read in several ways, as outlines give both boxes and masks. */
const PREFERRED: Partial<Record<Kind, AnnotationKind[]>> = {
  objects: ['boxes', 'masks'],
  regions: ['masks', 'boxes'],
  tags: ['tags', 'classes', 'boxes', 'masks'],
  values: ['values', 'boxes', 'masks'],
};

/** To YOLO, a photo without a text file shows nothing. If that is so for many, the set is more likely half done. */
function groupByMarks(photos: Photo[], { kind, format }: Pick<PhotoSet, 'kind' | 'format'>): Group[] {
  const byMarks = groupBy(photos, ({ boxes, indices }) => (boxes ?? indices)?.length !== 0);
  const [marked = [], blank = []] = [byMarks.get(true), byMarks.get(false)];
  const showsNone = format !== 'YOLO' || blank.length <= MOST_BLANK_SHARE * photos.length;
  const groups = [
    { title: `With ${kind}`, samples: marked, className: '', isTaken: true },
    { title: `Without ${kind}`, samples: blank, className: '', isTaken: true, showsNone },
  ];
  return groups.filter(({ samples }) => samples.length > 0);
}

/** A lone label that is no name stands for the project's lone class, which the user may have named. */
function proposeLabels({ kind, labels }: PhotoSet, project: Project): string[] {
  const own = kind === 'masks' ? labels.slice(1) : labels.length > 0 ? labels : ['value'];
  const isNameless = own.length === 1 && /^(value|foreground|\d+|#[\da-f]{6})$/.test(own[0]);
  const [lone, other] = project.kind === PROJECT_KINDS[kind] ? project.classes : [];
  return isNameless && lone && !other && !hasDefaultName(lone) ? [lone.name] : own;
}

function groupAnnotated(
  { kind, format, labels, photos: listed }: PhotoSet,
  { images, unreadable }: ImageSurvey,
): Group[] {
  // Small sets often name their training photos as the validation part too. The first part counts.
  const photos = [...groupBy(listed, ({ name }) => name).values()].map(([first]) => first);
  const taken = new Set([...photos, ...unreadable].map(({ name }) => name));
  const rest = format === 'mask files' ? [] : images.filter(({ name }) => !taken.has(name));
  const others =
    rest.length > 0 ? [{ title: 'Without annotations', samples: rest, className: '', isTaken: false }] : [];
  if (kind !== 'classes') return [...groupByMarks(photos, { kind, format }), ...others];
  const byClass = groupBy(photos, ({ indices }) => labels[indices![0]]);
  return [...[...byClass].map(([title, samples]) => ({ title, samples, className: title, isTaken: true })), ...others];
}

function refuseWithoutImages({ annotationError, unreadable, others }: ImageSurvey): void {
  if (annotationError) throw annotationError;
  if (unreadable.length > 0) throw unreadable[0].error;
  if (others.length === 0) throw new Error('There are no images in what you chose.');
  const model = others.find((name) => MODEL_NAME.test(name));
  if (model) throw new Error(`${model} is a model. Open it under Photo tools.`);
  if (others.some((name) => DATA_SET_NAME.test(name) || /\.[ct]sv$|^[^.]*$/i.test(name.split('/').at(-1)!))) return;
  const advice = others.some((name) => /\.(json|xml|txt)$/i.test(name))
    ? ' Give annotations together with their photos.'
    : '';
  throw new Error(`There are no images in what you chose, only files such as ${others[0]}.${advice}`);
}

/** Loose images are proposed for the `chosen` class. */
export async function surveyFiles(
  files: File[],
  project: Project,
  chosen: SampleClass | undefined,
  signal: AbortSignal,
): Promise<Finding> {
  const survey = await surveyImages(files, { kinds: PREFERRED[project.kind], signal });
  const { images, annotated, annotationError, others } = survey;
  const skipped = survey.unreadable.map(({ name, error }) => ({ name, reason: messageOf(error) }));
  if (annotated) {
    const { kind, format, warnings } = annotated;
    const notes = warnings.map((warning) => messageOf(warning));
    const usable = new Set(annotated.photos.map(({ name }) => name));
    const groups = groupAnnotated(annotated, survey);
    return {
      kind: PROJECT_KINDS[kind],
      format,
      labels: proposeLabels(annotated, project),
      groups,
      notes,
      skipped: skipped.filter(({ name }) => !usable.has(name)),
    };
  }

  const plain = {
    kind: project.kind === 'drawings' ? project.kind : ('photos' as const),
    labels: [],
    notes: [],
    skipped,
  };
  if (images.length === 0) refuseWithoutImages(survey);
  // A data set may come with a picture or two that show it.
  if (images.length === 0 || images.length < others.filter((name) => DATA_SET_NAME.test(name)).length) {
    return { ...plain, format: 'arrays', groups: await groupArrays(files, shapeOf(project), signal) };
  }
  for (const name of others) skipped.push({ name, reason: 'It is no image.' });
  const found = groupByFolders(images, project, chosen);
  if (!annotationError) return { ...plain, ...found };
  // The folders may be those of photos and of their masks, so the user has to pick.
  return {
    ...plain,
    groups: found.groups.map((group) => ({ ...group, isTaken: false })),
    problem: messageOf(annotationError),
  };
}
