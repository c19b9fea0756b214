// The rule for each operator, by its name in the schema or its custom name. docs/tflite.md lists them.
import type { Rule } from '../operation.js';
import { ARITHMETIC } from './arithmetic.js';
import { DETECTION } from './detection.js';
import { MEDIAPIPE_WARPS } from './mediapipe-warps.js';
import { MEDIAPIPE_WINDOWS } from './mediapipe-windows.js';
import { MOVEMENT } from './movement.js';
import { REDUCTIONS } from './reductions.js';
import { WINDOWS } from './windows.js';

const FAMILIES = [ARITHMETIC, WINDOWS, MOVEMENT, REDUCTIONS, DETECTION, MEDIAPIPE_WINDOWS, MEDIAPIPE_WARPS];

export const RULES = new Map<string, Rule>(FAMILIES.flatMap((family) => Object.entries(family)));
