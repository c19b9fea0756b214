// The numbers behind the class indices that `readData` gives for labels such as 1500 and 2300. They are found by the
// targets' memory, so that a regression learns the numbers also if it is given the targets without their labels.

const byBuffer = new WeakMap<ArrayBufferLike, readonly string[]>();

export const areNumbers = (labels: readonly string[]): boolean =>
  labels.every((label) => label.trim() !== '' && Number.isFinite(Number(label)));

export function noteNumberLabels(targets: Int32Array, labels: readonly string[]): void {
  if (areNumbers(labels)) byBuffer.set(targets.buffer, [...labels]);
}

export const numberLabelsOf = (targets: unknown): readonly string[] | undefined =>
  ArrayBuffer.isView(targets) ? byBuffer.get(targets.buffer) : undefined;
