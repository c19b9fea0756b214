// Works out a TFLite model's preprocessing, labels and notes from its metadata, its input's type and its last operator.
import { preprocessingSteps } from '../checks/preprocessing.js';
import type { Traits } from '../model/traits.js';
import type { Preprocessing } from '../types.js';
import type { Tensor, TfliteFile } from './file.js';
import { type Normalization, openPackedFiles, readMetadata } from './metadata.js';
import { POSTPROCESSOR, postprocessorSettings } from './operators/detection.js';
import { readUltralyticsNotes } from './ultralytics.js';

const TO_UNIT_RANGE: Normalization = { mean: [0], std: [255] };
/** 0 to 1, -1 to 1, 0 to 255 and -128 to 127. */
const USUAL_NORMALIZATIONS: Normalization[] = [
  TO_UNIT_RANGE,
  { mean: [127.5], std: [127.5] },
  { mean: [0], std: [1] },
  { mean: [128], std: [1] },
];
/** The usual recipes differ by this many quantisation steps among themselves, as in dividing by 127.5 or by 128. */
const STEPS_OF_SLACK = 2;

const LEAST_INTEGERS: Record<string, number | undefined> = { uint8: 0, int8: -128 };

/** Whether normalising and then quantising takes black to the least integer, and white to the largest. */
function spansInput({ mean, std }: Normalization, { quantization }: Tensor, least: number): boolean {
  const { scales = [1], zeroPoints = [0] } = quantization ?? {};
  const fits = (pixel: number, channel: number): boolean => {
    const real = (pixel - (mean[channel] ?? mean[0])) / (std[channel] ?? std[0]);
    return Math.abs(real / scales[0] + zeroPoints[0] - (least + pixel)) <= STEPS_OF_SLACK;
  };
  return [0, 1, 2].every((channel) => fits(0, channel) && fits(255, channel));
}

const isImage = ({ shape }: Tensor): boolean => shape.length === 4 && (shape[3] === 1 || shape[3] === 3);

function preprocessingOf(input: Tensor, stated?: Normalization): Preprocessing | undefined {
  const least = LEAST_INTEGERS[input.type];
  if (least !== undefined && isImage(input)) {
    // Bytes without a scale can only be the pixels themselves.
    const takesPixels = input.quantization
      ? (stated ? [stated] : USUAL_NORMALIZATIONS).some((normalization) => spansInput(normalization, input, least))
      : least === 0;
    if (takesPixels) return least === 0 ? { scale: 1 } : { scale: 1, mean: -least };
  }
  if (!stated) return undefined;
  const [mean, std] = [stated.mean, stated.std].map((values) => (values.length === 1 ? values[0] : values));
  return preprocessingSteps({ scale: 1, mean, std }, "The metadata's normalisation");
}

/** A line for each class. A class without a name is called by its index, and a name that is repeated gets that too. */
function labelsIn(text: string, count?: number): string[] {
  const lines = text.trimEnd().split('\n', count);
  const seen = new Set<string>();
  return Array.from({ length: count ?? lines.length }, (_, index) => {
    let name = lines[index]?.trim() || String(index);
    while (seen.has(name)) name += ` (${index})`;
    seen.add(name);
    return name;
  });
}

/** Undefined unless the four results of a post-processor are all outputs. */
function detectionNote({ operators, outputs }: TfliteFile, outputNames: string[]) {
  const operator = operators.findLast(({ name }) => name === POSTPROCESSOR);
  if (!operator?.outputs.every((tensor) => outputs.includes(tensor))) return undefined;
  const [boxes, classes, scores, count] = operator.outputs.map((tensor) => outputNames[outputs.indexOf(tensor)]);
  return { boxes, classes, scores, count, classCount: postprocessorSettings(operator).num_classes };
}

export async function readTraits(
  file: TfliteFile,
  bytes: Uint8Array,
  outputNames: string[],
  signal?: AbortSignal,
): Promise<Partial<Traits>> {
  const { texts, normalization, labelFiles } = readMetadata(file.metadata);
  const packed = await openPackedFiles(bytes, signal);
  const ultralytics = await readUltralyticsNotes(packed);
  const notes = { ...texts, ...ultralytics };
  const traits: Partial<Traits> = { notes };
  // The normalisation of Ultralytics's classifiers differs from version to version.
  const isYolo = ultralytics.names !== undefined && file.outputs.some(({ shape }) => shape.length > 2);
  const stated = normalization ?? (isYolo ? TO_UNIT_RANGE : undefined);
  const preprocessing = file.inputs.length === 1 && preprocessingOf(file.inputs[0], stated);
  if (preprocessing) traits.preprocessing = preprocessing;
  // The libraries that such metadata are written for, MediaPipe's and TFLite's own, stretch the whole image.
  if (normalization && file.outputs[0]?.shape.length === 2) traits.loader = { resize: 'stretch' };

  const detection = detectionNote(file, outputNames);
  if (detection) notes.detection_postprocess = JSON.stringify(detection);
  // Ultralytics marks its dictionary as a file of labels.
  const labelled = ultralytics.names ? -1 : labelFiles.findIndex((name) => name !== undefined);
  const text = await packed(labelFiles[labelled]);
  if (!text?.trim()) return traits;

  const labels = labelsIn(text, detection?.classCount);
  const shape = labelled === 0 && !detection ? (file.outputs[0]?.shape ?? []) : [];
  const classes = shape.at(-1);
  const isMask = shape.length === 4 && classes === 1 && labels.length === 1;
  if (isMask) traits.labels = labelsIn(`background\n${labels[0]}`);
  else if (classes && labels.length === Math.max(classes, 2)) traits.labels = labels;
  else notes.labels = JSON.stringify(labels);
  return traits;
}
