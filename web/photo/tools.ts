// The photo tools: where each one's model comes from, and what it makes of a photo.
import type { PreprocessingName } from 'convlet';
import {
  loadBackgroundRemover,
  loadDetector,
  loadUpscaler,
  type Detection,
  type DetectorFormat,
  type MaskFormat,
  type PretrainedName,
  type ResultImage,
  type Task,
  type TaskOptions,
  type TaskProgress,
  type TaskSource,
} from 'convlet/tasks';
import { engineOptions } from '../learning/engine-options.js';

/** What the user states about their own model. */
export interface ModelDescription {
  format?: string;
  preprocessing?: PreprocessingName;
  size?: [number, number];
  labels?: 'coco';
}

export interface Tool {
  title: string;
  /** A model that must be downloaded, or the path of one that is served beside the page. */
  model: { pinned: PretrainedName } | { path: string };
  load(source: TaskSource, options: TaskOptions): Promise<Task<ResultImage | Detection[]>>;
  /** Appended to the name of the result's file. */
  suffix: string;
  /** The kinds of model that a user's own file may be. `needsPixels` if the kind has no usual preprocessing. */
  formats?: { format: MaskFormat | DetectorFormat; title: string; needsPixels?: boolean }[];
  hasLabels?: boolean;
}

export const TOOLS = {
  background: {
    title: 'Remove the background',
    model: { pinned: 'u2netp' },
    load: loadBackgroundRemover,
    suffix: 'cut-out',
    formats: [
      { format: 'u2net', title: 'U²-Net' },
      { format: 'probabilities', title: 'Another, with a mask from 0 to 1', needsPixels: true },
      { format: 'logits', title: 'Another, with a mask of logits', needsPixels: true },
    ],
  },
  double: { title: 'Upscale 2×', model: { path: 'upscaler/x2/model.json' }, load: loadUpscaler, suffix: '2x' },
  quadruple: { title: 'Upscale 4×', model: { path: 'upscaler/x4/model.json' }, load: loadUpscaler, suffix: '4x' },
  detect: {
    title: 'Detect objects',
    model: { pinned: 'yolox-nano' },
    load: loadDetector,
    suffix: 'objects',
    formats: [
      { format: 'yolov5', title: 'YOLOv5' },
      { format: 'yolov8', title: 'YOLOv8 or YOLO11' },
      { format: 'yolox', title: 'YOLOX' },
      { format: 'yolox-decoded', title: 'YOLOX with decoded boxes' },
      { format: 'ultraface', title: 'UltraFace' },
    ],
    hasLabels: true,
  },
} satisfies Record<string, Tool>;

export interface Outcome {
  /** A PNG file. */
  image: Blob;
  width: number;
  height: number;
  found: Detection[] | null;
}

const loaded = new Map<Tool, Task<ResultImage | Detection[]>>();

export const isLoaded = (tool: Tool): boolean => loaded.has(tool);

/** Downloads the tool's model, unless it lies beside the page or its file is given. */
export async function loadTool(
  tool: Tool,
  file: File | undefined,
  options: TaskOptions & ModelDescription,
): Promise<void> {
  const source = file ?? ('pinned' in tool.model ? tool.model.pinned : new URL(tool.model.path, location.href));
  // The upscalers are stated to take bytes, since a page without HTTPS cannot know them by their hash.
  const own = 'path' in tool.model && { preprocessing: 'bytes' as const };
  const task = await tool.load(source, { ...engineOptions.value, ...own, ...options });
  void loaded.get(tool)?.dispose();
  loaded.set(tool, task);
}

function drawBoxes(context: OffscreenCanvasRenderingContext2D, found: Detection[]): void {
  const unit = Math.max(context.canvas.width, context.canvas.height, 400) / 200;
  Object.assign(context, { lineWidth: unit, font: `600 ${6 * unit}px system-ui, sans-serif`, textBaseline: 'top' });
  for (const { box, label, index } of found) {
    context.strokeStyle = context.fillStyle = `hsl(${(index * 47 + 170) % 360} 85% 62%)`;
    context.strokeRect(box.x, box.y, box.width, box.height);
    context.fillRect(box.x, box.y, context.measureText(label).width + 2 * unit, 8 * unit);
    context.fillStyle = 'black';
    context.fillText(label, box.x + unit, box.y + unit);
  }
}

export async function runTool(
  tool: Tool,
  photo: Blob,
  options: { signal: AbortSignal; onProgress: (progress: TaskProgress) => void },
): Promise<Outcome> {
  const result = await loaded.get(tool)!.run(photo, options);
  const found = Array.isArray(result) ? result : null;
  const source = Array.isArray(result) ? photo : new ImageData(result.data, result.width, result.height);
  const bitmap = await createImageBitmap(source);
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  if (found) drawBoxes(context, found);
  const image = await context.canvas.convertToBlob();
  options.signal.throwIfAborted();
  return { image, width, height, found };
}
