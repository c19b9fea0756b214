// What each kind of project is scored by, in words.
import type { Kind } from '../project/project.js';
import { NO_FIGURE, percent } from './wording.js';

interface ScoreNames {
  /** Of the one figure for the whole. */
  headline: string;
  /** Of a class's own figure, and of what its support counts. */
  column: string;
  unit: string;
  meaning: string;
}

const ACCURACY: ScoreNames = {
  headline: 'Validation accuracy',
  column: 'Right',
  unit: 'Samples',
  meaning: 'The accuracy is the share of them that it gets right.',
};

export const SCORE_NAMES: Record<Kind, ScoreNames> = {
  drawings: ACCURACY,
  photos: ACCURACY,
  objects: {
    headline: 'Validation score',
    column: 'Score',
    unit: 'Boxes',
    meaning: 'The score (mAP50) is 100% if it finds every object before it draws a wrong box.',
  },
  regions: {
    headline: 'Validation overlap',
    column: 'Overlap',
    unit: 'Pixels',
    meaning:
      'The overlap (mean IoU) is how well its regions match yours, averaged over the classes and the background.',
  },
  tags: {
    headline: 'Validation score',
    column: 'Score',
    unit: 'Photos',
    meaning: 'The score (F1) falls with every tag that it misses, and with every one too many.',
  },
  values: {
    headline: 'Validation error',
    column: 'Mean error',
    unit: 'Photos',
    meaning: 'The error is how far its numbers are from yours, on average.',
  },
};

export const numberText = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 4 });

export function scoreText(kind: Kind, score: number): string {
  if (Number.isNaN(score)) return NO_FIGURE;
  return kind === 'values' ? numberText(score) : percent(score, 1);
}
