// Photos with their annotations, listed but not yet decoded.
import type { DataPart, ReadDataOptions } from '../types.js';

/** What each photo is annotated with: one class, several tags, numbers, boxes around objects, or a class for each pixel. */
export type AnnotationKind = 'classes' | 'tags' | 'values' | 'boxes' | 'masks';

export interface LabelledBox {
  /** Into the set's `labels`. */
  index: number;
  /** In the pixels of the upright photo, and within it. */
  box: { x: number; y: number; width: number; height: number };
  /** COCO's `iscrowd`, for many objects in one box, or VOC's `difficult`. Detections inside it are neither right nor wrong. */
  isCrowd?: boolean;
}

/** A class index for each pixel of the upright photo, row by row. 0 is the background, and 255 is to be ignored. */
export interface ClassMask {
  data: Uint8Array;
  width: number;
  height: number;
}

export interface Photo {
  /** For messages. */
  name: string;
  /** Missing if the source states no parts. */
  part?: DataPart;
  /** Reads the image file, anew at each call. */
  read(): Promise<Blob>;
  /** Of the upright photo. Present for boxes and masks. */
  size?: { width: number; height: number };
  /** For classes, one index into the set's `labels`; for tags, any number of them; for masks, the classes that it shows. */
  indices?: number[];
  values?: number[];
  /** Empty for a photo that shows no object. */
  boxes?: LabelledBox[];
  /** Reads or draws the mask, anew at each call. */
  mask?(): Promise<ClassMask>;
}

export interface PhotoSet {
  kind: AnnotationKind;
  /** For people to read, such as "Pascal VOC" or "class folders". */
  format: string;
  /** The same for all parts. For masks, the first is the background. */
  labels: string[];
  /** Of all parts, unless the `part` option chose one. The order depends on the files' paths alone. */
  photos: Photo[];
  /** What was left out or decided without an error, such as an empty box. Each names its files. */
  warnings: string[];
}

export interface ListPhotosOptions extends Pick<
  ReadDataOptions,
  'part' | 'labels' | 'labelColumn' | 'twinLabels' | 'encoding' | 'onUnreadable' | 'signal'
> {
  /**
   * The kinds that the caller can use. It decides for files that give several, as polygons give boxes and masks:
   * of those two, the one that comes first here.
   */
  kinds?: readonly AnnotationKind[];
}
