// Makes one data set of the files that hold many samples each.
import { elementCount, shapeText } from '../checks/tensor.js';
import type { NamedArray, Numbers } from './array.js';
import { countArray, type CountedArray, type InputKind, settleInputKind } from './input-kind.js';
import { shapeInputs } from './inputs.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';
import type { Survey } from './survey.js';
import { judgeOtherParts, readSamples, storedClassNames } from './table-files.js';
import { judgeTargets, type Verdict, withOtherParts } from './target-kind.js';
import { asClasses, asColumns, asTags, asValues, type Meaning } from './targets.js';
import type { LabelledData, ReadDataOptions } from './types.js';

/** Along the first axis. Where the files differ in type, the widest wins. */
async function join(arrays: NamedArray[], pace: Pace): Promise<NamedArray> {
  const [{ name, shape, headings }] = arrays;
  const odd = arrays.find((array) => String(array.shape.slice(1)) !== String(shape.slice(1)));
  if (odd) {
    throw invalidData(
      `${name} has the shape ${shapeText(shape)} and ${odd.name} has ${shapeText(odd.shape)}, so they cannot be joined.`,
    );
  }
  const renamed = arrays.find((array) => String(array.headings) !== String(headings));
  if (renamed)
    throw invalidData(`${name} and ${renamed.name} do not have the same columns of targets in the same order.`);
  const joinedShape = [arrays.reduce((sum, array) => sum + array.shape[0], 0), ...shape.slice(1)];
  if (arrays.some(({ values }) => Array.isArray(values))) {
    return {
      name,
      shape: joinedShape,
      values: arrays.flatMap(({ values }) => Array.from<unknown, string>(values, String)),
    };
  }
  const Type =
    [Float32Array, Int32Array].find((type) => arrays.some(({ values }) => values instanceof type)) ?? Uint8Array;
  checkLimit('The samples take', elementCount(joinedShape) * Type.BYTES_PER_ELEMENT, MAX_BYTES, 'bytes');
  if (arrays.length === 1) return arrays[0];
  const values = new Type(elementCount(joinedShape));
  let at = 0;
  for (const array of arrays) {
    values.set(array.values as Numbers, at);
    at += array.values.length;
    await pace();
  }
  return { name, shape: joinedShape, values, headings };
}

function numbersOf(array: NamedArray): NamedArray<Numbers> {
  if (Array.isArray(array.values)) throw invalidData(`${array.name} holds text, where numbers are needed.`);
  return array as NamedArray<Numbers>;
}

async function inputKindOf(survey: Survey, arrays: CountedArray[], options: ReadDataOptions, pace: Pace) {
  if (options.shape?.length === 1) return options.inputKind ?? 'values';
  if (survey.format === 'CIFAR-10') return options.inputKind ?? 'pixels';
  const count = (array: NamedArray) => countArray(numbersOf(array), pace);
  return settleInputKind(arrays, () => judgeOtherParts(survey, 'inputs', options, pace, count), options);
}

/** Pictures get the layout of the inputs, and are resized along with inputs of their own size. */
async function asImages(
  array: NamedArray,
  kind: InputKind,
  storedInputs: number[],
  { layout, shape }: ReadDataOptions,
  pace: Pace,
): Promise<Meaning> {
  const counted = await countArray(numbersOf(array), pace);
  const isAlike = String(array.shape.slice(1)) === String(storedInputs.slice(1));
  const shaped = await shapeInputs(counted, kind, { layout, shape: isAlike ? shape : undefined }, pace);
  return { targets: { data: shaped.values, shape: shaped.shape }, labels: [] };
}

export async function readTables(survey: Survey, options: ReadDataOptions, pace: Pace): Promise<LabelledData> {
  const [counted, targetArrays]: [CountedArray[], NamedArray[]] = [[], []];
  let bytes = 0;
  for await (const { inputs, targets } of readSamples(survey, options, pace)) {
    counted.push(await countArray(inputs, pace));
    targetArrays.push(targets);
    checkLimit('The samples take at least', (bytes += counted.at(-1)!.values.byteLength), MAX_BYTES, 'bytes');
  }
  const inputKind = await inputKindOf(survey, counted, options, pace);
  // CIFAR-10's layout is known, and its parser has put the channels last.
  const form = survey.format === 'CIFAR-10' ? { shape: options.shape } : options;
  const shaped: NamedArray[] = [];
  for (const array of counted) shaped.push(await shapeInputs(array, inputKind, form, pace));
  const { values, shape } = await join(shaped, pace);

  const found = await join(targetArrays, pace);
  const stored = found.headings ?? (await storedClassNames(survey, options, pace));
  const areListed = (options.labels ?? stored) !== undefined;
  const setting = { inputShape: counted[0].shape.slice(1), arePixels: inputKind === 'pixels', areListed };
  const judge = (array: NamedArray) => judgeTargets(array, setting, pace);
  const stated = options.targetKind as Verdict['reading'] | undefined;
  let verdict: Verdict = stated ? { reading: stated, isSure: true } : await judge(found);
  if (verdict.isOpen) verdict = withOtherParts(verdict, await judgeOtherParts(survey, 'targets', options, pace, judge));
  if (areListed && verdict.isWhole) verdict = { reading: 'classes', isSure: true };

  const hasLeadingChannels = found.shape.length === 4 && found.shape[1] <= 4 && found.shape[3] > 4;
  const read = {
    classes: () => asClasses(found, stored, options),
    tags: () => asTags(found, stored, options),
    values() {
      if (found.headings) return asColumns(found, found.headings, options.labels);
      return hasLeadingChannels ? asImages(found, 'values', [], {}, pace) : asValues(found);
    },
    pixels: () => asImages(found, 'pixels', counted[0].shape, options, pace),
  }[verdict.reading];
  const inputs = { data: values as Numbers, shape };
  return { inputs, ...(await read()), ...(verdict.isSure && { targetKind: verdict.reading }) };
}
