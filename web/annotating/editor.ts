// What the editors of annotations have in common.
import { project } from '../project/current.js';
import type { Annotation, Photo, SampleClass } from '../project/project.js';

export interface EditorProps {
  photo: Photo;
  /** The photo's own, or else what the model proposes. */
  annotation: Annotation | null;
  isProposed: boolean;
  /** `what` names the step for undoing it. Any change to a proposal accepts the rest of it. */
  onChange: (what: string, annotation: Annotation | null, extendsLast?: boolean) => void;
}

export const HELP_ID = 'annotate-help';

/** The keys 1 to 9 stand for the first classes. */
export const classOfKey = (key: string): SampleClass | undefined =>
  /^[1-9]$/.test(key) ? project.value.classes.at(Number(key) - 1) : undefined;
