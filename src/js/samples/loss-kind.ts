// Focal and Dice losses are of classes or of tags, and a custom one may also be of values. This settles which.
import { readsAny } from '../checks/formula.js';
import type { LossSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { ownLoss, targetKindOf } from '../model/task.js';
import type { TargetKind } from '../types.js';

/** `units` is the size of the output's last axis. A single one is a yes or no, as a tag is. */
export function withTargetKind(loss: LossSettings, core: Core, units: number, dataKind?: TargetKind): LossSettings {
  if (loss.type !== 'focal' && loss.type !== 'dice' && loss.type !== 'custom') return loss;
  const [{ closingActivation }] = core.facts.outputs;
  const own = ownLoss(core);
  const ownKind = own && targetKindOf(own);
  let { targetKind } = loss;
  if (!targetKind && loss.type === 'custom') {
    const known = dataKind ?? ownKind ?? (closingActivation === 'softmax' ? 'classes' : undefined);
    const readsLogits = readsAny(loss.formula, ['logits']);
    if (known ? known === 'values' || known === 'pixels' : !readsLogits) targetKind = 'values';
    else if (!known && !closingActivation) {
      throw new ConvletError(
        'INVALID_OPTION',
        "The formula reads 'logits', but nothing tells what they stand for. Give the loss a `targetKind` of " +
          "'classes', 'tags' or 'values'.",
      );
    }
  }
  const areTags = closingActivation ? closingActivation === 'sigmoid' : dataKind === 'tags' || ownKind === 'tags';
  targetKind ??= areTags ? 'tags' : 'classes';
  return { ...loss, targetKind: targetKind === 'classes' && units === 1 ? 'tags' : targetKind };
}
