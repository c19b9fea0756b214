// The table of detector families.
import { oneOf } from '../../checks/check.js';
import type { DetectorFormat } from '../types.js';
import { deim, detr, rtDetr, ultralyticsRtDetr } from './detr.js';
import type { Family } from './family.js';
import { ssd, yoloEndToEnd, yolov7EndToEnd } from './lists.js';
import { ultraFace } from './ultraface.js';
import { decodedYolox, yolov5, yolov8, yolox } from './yolo.js';

export const FAMILIES: Record<DetectorFormat, Family> = {
  yolov5,
  yolov8,
  'yolo-end2end': yoloEndToEnd,
  'yolov7-end2end': yolov7EndToEnd,
  yolox,
  'yolox-decoded': decodedYolox,
  detr,
  'rt-detr': rtDetr,
  'rt-detr-ultralytics': ultralyticsRtDetr,
  deim,
  ssd,
  ultraface: ultraFace,
};

export const DETECTOR_FORMAT_NAMES = Object.keys(FAMILIES) as DetectorFormat[];
export const detectorFormat = oneOf(...DETECTOR_FORMAT_NAMES);

export const CANVAS_GREY = 114;
