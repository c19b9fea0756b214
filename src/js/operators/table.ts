// Every operator of the library. Each file in families/ has one family's functions and rows.
import type { LibraryName } from '../engine/library-names.js';
import { attentionOperators } from './families/attention.js';
import { bitwiseOperators } from './families/bitwise.js';
import { controlFlowOperators } from './families/control-flow.js';
import { cumulativeOperators } from './families/cumulative.js';
import { einsumOperators } from './families/einsum.js';
import { elementWiseOperators } from './families/element-wise.js';
import { fusedOperators } from './families/fused.js';
import { gatheringOperators } from './families/gathering.js';
import { lossOperators } from './families/loss.js';
import { normalizationOperators } from './families/normalization.js';
import { quantizedOperators } from './families/quantized.js';
import { recurrentOperators } from './families/recurrent.js';
import { samplingOperators } from './families/sampling.js';
import { selectionOperators } from './families/selection.js';
import { windowOperators } from './families/window.js';
import type { Operator } from './node.js';

export const OPERATORS: Record<string, Operator> = {
  ...attentionOperators,
  ...bitwiseOperators,
  ...controlFlowOperators,
  ...cumulativeOperators,
  ...einsumOperators,
  ...elementWiseOperators,
  ...fusedOperators,
  ...gatheringOperators,
  ...lossOperators,
  ...normalizationOperators,
  ...quantizedOperators,
  ...recurrentOperators,
  ...samplingOperators,
  ...selectionOperators,
  ...windowOperators,
} satisfies Record<LibraryName, Operator>;
