// The photo tools: where each one's model comes from, and what it makes of a picture.
import type { PreprocessingName } from 'convlet';
import {
  loadBackgroundRemover,
  loadDetector,
  loadUpscaler,
  pretrained,
  type Detection,
  type DetectorFormat,
  type MaskFormat,
  type PublishedModel,
  type ResultImage,
  type Task,
  type TaskOptions,
  type TaskSource,
} from 'convlet/tasks';
import { percent } from '../components/wording.js';
import { drawDetections } from './detections.js';

export type ToolResult = ResultImage | Detection[];
export type ToolTask = Task<ToolResult>;

/** What the user states about their own model. */
export interface ModelDescription {
  format?: string;
  preprocessing?: PreprocessingName;
  size?: [number, number];
  labels?: 'coco';
}

/** A kind of model that a user's own file may be. `needsPixels` if it has no usual preprocessing. */
interface Format {
  title: string;
  needsPixels?: boolean;
}

export interface Tool {
  title: string;
  /** A model that must be downloaded, or one that is served beside the page. */
  model: PublishedModel | { path: string; credit: string; license: string };
  load(source: TaskSource, options: TaskOptions): Promise<ToolTask>;
  /** Appended to the name of the result's file. */
  suffix: string;
  /** Only a tool that has these takes the user's own model. */
  formats?: Record<string, Format>;
  hasLabels?: boolean;
  runsLive?: boolean;
}

const MASK_FORMATS: Record<MaskFormat, Format> = {
  u2net: { title: 'U²-Net' },
  probabilities: { title: 'Another, with a mask from 0 to 1', needsPixels: true },
  logits: { title: 'Another, with a mask of logits', needsPixels: true },
};

const DETECTOR_FORMATS: Record<DetectorFormat, Format> = {
  yolov5: { title: 'YOLOv5' },
  yolov8: { title: 'YOLOv8 or YOLO11' },
  'yolo-end2end': { title: 'YOLOv10, YOLO26, or Ultralytics with NMS' },
  'yolov7-end2end': { title: 'YOLOv7 with NMS' },
  yolox: { title: 'YOLOX' },
  'yolox-decoded': { title: 'YOLOX with decoded boxes' },
  detr: { title: 'DETR or YOLOS' },
  'rt-detr': { title: 'RT-DETR or D-FINE, from Hugging Face' },
  'rt-detr-ultralytics': { title: 'RT-DETR from Ultralytics' },
  deim: { title: "DEIM, or RT-DETR or D-FINE from their authors' code" },
  ssd: { title: 'SSD or EfficientDet-Lite, from TFLite' },
  ultraface: { title: 'UltraFace' },
};

const upscaler = (scale: number): Tool => ({
  title: `Upscale ${scale}×`,
  model: { path: `upscaler/x${scale}/model.json`, credit: 'ESRGAN Slim from UpscalerJS', license: 'MIT' },
  // It is stated to take bytes, since a page without HTTPS cannot know it by its hash.
  load: (source, options) => loadUpscaler(source, { ...options, preprocessing: 'bytes' }),
  suffix: `${scale}x`,
});

export const TOOLS: Tool[] = [
  {
    title: 'Remove the background',
    model: pretrained.u2netp,
    load: loadBackgroundRemover,
    suffix: 'cut-out',
    formats: MASK_FORMATS,
    runsLive: true,
  },
  upscaler(2),
  upscaler(4),
  {
    title: 'Detect objects',
    model: pretrained['yolox-nano'],
    load: loadDetector,
    suffix: 'objects',
    formats: DETECTOR_FORMATS,
    hasLabels: true,
    runsLive: true,
  },
];

export const builtInSource = ({ model }: Tool): TaskSource =>
  'path' in model ? new URL(model.path, location.href) : { url: model.url, sha256: model.sha256 };

/** Sizes the canvas to the result. Boxes are drawn on `source`, the very picture in which they were found. */
export function paint(
  context: CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D,
  result: ToolResult,
  source: ImageBitmap,
): void {
  const { width, height } = Array.isArray(result) ? source : result;
  Object.assign(context.canvas, { width, height });
  if (!Array.isArray(result)) return context.putImageData(new ImageData(result.data, width, height), 0, 0);
  context.drawImage(source, 0, 0);
  drawDetections(context, result);
}

export const listFound = (found: Detection[]): string =>
  `Found: ${found.map(({ label, score }) => `${label} (${percent(score)})`).join(', ') || 'nothing'}.`;
