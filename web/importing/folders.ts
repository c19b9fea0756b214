// Groups images by the folders that they lie in, and proposes a class for each group.
import type { SurveyedImage } from 'convlet/data';
import { type Project, type SampleClass, sortsIntoClasses } from '../project/project.js';
import { hasDefaultName } from '../samples/classes.js';
import { classesAmong, listSamples } from '../samples/samples.js';
import { type Finding, type Group, groupBy } from './finding.js';

const PLAIN_NAME = /^(\d{3}\w{5}|dcim|archive|downloads?|files|images?|photos?|pictures?|new folder)\b[\s\d()]*$/i;

const folderOf = ({ name }: SurveyedImage): string => name.split('/').slice(0, -1).join('/');

/** The name of the folder or zip that an image lies in directly. */
const containerOf = (image: SurveyedImage): string =>
  folderOf(image)
    .split('/')
    .at(-1)!
    .replace(/\.zip$/i, '');

/** Each group's `className` is its folder's name, or empty. */
function groupImages(images: SurveyedImage[], labelOf: (image: SurveyedImage) => string | undefined): Group[] {
  const byLabel = groupBy(images, labelOf);
  const unsorted = byLabel.get(undefined) ?? [];
  byLabel.delete(undefined);
  const sorted = [...byLabel].map(([label, samples]) => ({ title: label!, samples, className: label!, isTaken: true }));
  const loose = [...groupBy(unsorted, folderOf)].map(([folder, samples]): Group => {
    // Zips that were dropped side by side are classes, as folders would be.
    const isClass =
      /^[^/]*\.zip$/i.test(folder) && !images.some((image) => labelOf(image) && image.name.startsWith(`${folder}/`));
    const isAlone = sorted.length === 0;
    const className = isAlone || isClass ? containerOf(samples[0]) : '';
    return { title: folder ? `Loose in ${folder}` : 'Loose images', samples, className, isTaken: isAlone || isClass };
  });
  return [...sorted, ...loose];
}

/** As in lesson/photos/ants and lesson/photos/bees, beside lesson/slides: one folder alone holds named folders. */
function folderOfClasses(images: SurveyedImage[]): string | undefined {
  const nested = [...groupBy(images, ({ label }) => label)].filter(([, own]) => own.some(({ subfolder }) => subfolder));
  if (nested.length !== 1) return undefined;
  const [label, own] = nested[0];
  const stems = new Set(own.map(({ subfolder }) => subfolder?.replace(/\d+/g, '')));
  return stems.size > 1 && !stems.has(undefined) ? label : undefined;
}

/** A single group goes to the chosen class if it has no telling name, or if the user has named that class for it. */
function withClasses(groups: Group[], project: Project, chosen: SampleClass | undefined): Group[] {
  if (!sortsIntoClasses(project.kind)) return groups.map((group) => ({ ...group, isTaken: true }));
  const known = new Map(project.classes.map(({ name }) => [name.toLowerCase(), name]));
  const isAwaited = chosen && !hasDefaultName(chosen) && !classesAmong(listSamples(project)).has(chosen.id);
  return groups.map((group) => {
    const { className } = group;
    const exact = project.classes.find(({ name }) => name === className)?.name;
    const isOwnBetter = groups.length > 1 || (!isAwaited && className !== '' && !PLAIN_NAME.test(className));
    const name = exact ?? known.get(className.toLowerCase()) ?? (isOwnBetter ? className : (chosen?.name ?? className));
    return { ...group, className: name, isTaken: group.isTaken && (name !== '' || groups.length === 1) };
  });
}

export function groupByFolders(
  images: SurveyedImage[],
  project: Project,
  chosen: SampleClass | undefined,
): Pick<Finding, 'groups' | 'readings'> {
  const top = withClasses(
    groupImages(images, ({ label }) => label),
    project,
    chosen,
  );
  if (!sortsIntoClasses(project.kind) || images.every(({ subfolder }) => subfolder === undefined))
    return { groups: top };
  const parent = folderOfClasses(images);
  const isBeside = ({ samples }: Group): boolean =>
    parent !== undefined && (samples[0] as SurveyedImage).label !== parent;
  const inner = withClasses(
    groupImages(images, ({ label, subfolder }) => subfolder ?? label),
    project,
    chosen,
  ).map((group) => ({ ...group, isTaken: group.isTaken && !isBeside(group) }));
  return { groups: parent === undefined ? top : inner, readings: { top, inner } };
}
