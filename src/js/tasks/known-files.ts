// What a graph does not say of a published model, by the SHA-256 of its file.
import { RECIPES } from '../checks/preprocessing.js';
import type { LoaderSettings } from '../model/traits.js';
import type { ModelTask, Preprocessing } from '../types.js';
import { pretrained } from './pretrained.js';
import type { DetectorFormat, LabelSetName, PretrainedModel } from './types.js';

/** A format brings its own preprocessing. */
export interface FileKnowledge extends LoaderSettings {
  preprocessing?: Preprocessing;
  labels?: LabelSetName | readonly string[];
  /** Where the labels come from, if that is another file than the model's. */
  labelsFile?: string;
  modelTask?: ModelTask;
  /** In place of `format`, where it takes the outputs' shapes to choose. */
  formats?: DetectorFormat[];
}

interface KnownModel extends FileKnowledge {
  /** Left out for a model that no loader takes, and that serves only as a backbone. */
  task?: PretrainedModel['task'];
  files: string[];
}

const KNOWN_MODELS: KnownModel[] = [
  {
    task: 'removeBackground',
    format: 'u2net',
    files: [
      pretrained.u2netp.sha256,
      'c9fb97b2c9f2c13ca52951eddeeb641053986765a1a920e61a5459cdcb863a6e', // that file, widened to float32
      '309c8469258dda742793dce0ebea8e6dd393174f89934733ecc8b14c76f4ddd8', // the float32 original, u2netp.onnx
    ],
  },
  {
    task: 'upscale',
    preprocessing: RECIPES.unit.steps,
    files: [
      pretrained['espcn-x3'].sha256,
      '8b9b1068d8f3138f3a559a74ed31aa781312ac93968db1a097be20eba22f8ee1', // that file, with another producer's version
      pretrained['srvgg-x2'].sha256,
    ],
  },
  {
    task: 'upscale',
    preprocessing: RECIPES.bytes.steps,
    // The model.json files of @upscalerjs/esrgan-slim 1.0.0, by 2, 3, 4 and 8.
    files: [
      '8efb488c2caed0196a6163e3f06798f9245e92623ffd50654a26c372e09150ea',
      '642208758cf6c42a4f88745894b45cc03776681a46027b85963f01fe003e9917',
      '3a2eaa642232567e7d2a2e7638c9704f42f63f355fc656c18aa78bf2da1d903d',
      'd4278813adf94b7dff96c756b97f95a41f56ff7e85b4ecec25dc06ddea1d49b6',
    ],
  },
  {
    task: 'detect',
    format: 'yolox',
    labels: 'coco',
    files: [
      pretrained['yolox-nano'].sha256,
      '6518faf758f5827fb8412c38d2240b7722027c299596518e1f94e678af1e6e29', // yolox_nano_float16_quantize.tflite, beside it
    ],
  },
  {
    task: 'detect',
    format: 'deim',
    labels: 'coco',
    // deimv2_hgnetv2_atto_coco.onnx, of Kazuhito00/DEIMv2-ONNX-Sample.
    files: ['b114aa6610ac7c2bd9b3186ffb001afa872430db957407ef2473f7148d00646e'],
  },
  { task: 'detect', format: 'ultraface', files: [pretrained.ultraface.sha256] },
  {
    task: 'classify',
    preprocessing: { scale: 1, mean: [104, 117, 123], channelOrder: 'bgr' },
    labels: 'imagenet',
    resize: 'crop',
    files: [
      pretrained.squeezenet.sha256,
      'eb44533ede32ca0642dbcce6b29e29c98d1bb412fcca4765d999ce463a5c26ea', // that file, widened to float32
    ],
  },
  // blazeface.json, facemesh.json and faceres.json of @vladmandic/human, with the pixels that it gives them.
  { preprocessing: RECIPES.signed.steps, files: ['cd7bbfc078270572beb39f9e5ae67aadbd50b5e67cff37e6d4f6b3ea39312e5f'] },
  { preprocessing: RECIPES.unit.steps, files: ['b60ca26f404724f43bd2b1575761d8265180e1f053cc0731caa68462927309e7'] },
  { preprocessing: RECIPES.bytes.steps, files: ['5b83d49c0385d2e68a05122441b94226313677cae9fcc40b9587ad50079eb4df'] },
];

/** Not on a page without HTTPS, unless it comes from localhost. */
export const canHash = (): boolean => globalThis.crypto?.subtle !== undefined;

export async function sha256Of(bytes: Uint8Array): Promise<string> {
  const unshared = bytes.buffer instanceof ArrayBuffer ? bytes : bytes.slice();
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', unshared as BufferSource));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** What is known of the file with that SHA-256, whatever its task. */
export const knownByHash = (hash: string): KnownModel | undefined =>
  structuredClone(KNOWN_MODELS.find(({ files }) => files.includes(hash)));

export async function recognise(bytes: Uint8Array, wanted: string): Promise<FileKnowledge | undefined> {
  if (!canHash()) return undefined;
  const known = knownByHash(await sha256Of(bytes));
  return known?.task === wanted ? known : undefined;
}
