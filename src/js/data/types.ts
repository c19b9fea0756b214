// The public types of 'convlet/data'.
import type { ConvletError } from '../errors.js';
import type { Dataset, TargetKind, Tensor } from '../types.js';

/** A file as a URL, a Blob or bytes; under Node also the path of a file or a folder. */
export type DataFile = string | URL | Blob | Uint8Array | ArrayBuffer;

/** A `File`'s place in a folder is its `webkitRelativePath`, or else its name, which may hold slashes. */
export type DataFiles = DataFile | readonly DataFile[] | FileList | FileSystemDirectoryHandle;

export type DataPart = 'train' | 'validation' | 'test';

export interface ReadDataOptions {
  /** Which part to read, if the names of files, folders or arrays mark more than one. */
  part?: DataPart;
  /**
   * One sample's `[height, width, channels]`, to which images are resized and rows of pixels folded. With
   * `[height, width]` the data decides the channels. `[features]` keeps rows flat, as floats.
   */
  shape?: readonly number[];
  /** The names of numbered classes, or the order of named ones. */
  labels?: readonly string[];
  /** Where arrays and rows have their channels, if their shape leaves that in doubt. The result is channels-last. */
  layout?: 'nhwc' | 'nchw';
  /** The names of the two arrays to read from an `.npz` file or a folder, if their names do not tell. */
  arrays?: readonly [inputs: string, targets: string];
  /**
   * A CSV file's label column: its heading, or its position from 0, or from -1 at the end. Several columns hold a tag
   * or a value each.
   */
  labelColumn?: string | number | readonly (string | number)[];
  /** Whether the numbers in arrays and rows are pixels from 0 to 255, or values to take as they are. */
  inputKind?: 'pixels' | 'values';
  /** What the targets are. The names of class folders can be values or tags, and outlines classes or boxes. */
  targetKind?: TargetKind;
  /** For labels that differ only in case, separators or closing punctuation. By default they are an error. */
  twinLabels?: 'keep' | 'merge';
  /** Whether a CSV file has a row of headings. */
  header?: boolean;
  /** Of text and names in a zip that are not Unicode: `'cp437'`, or a name that `TextDecoder` knows. */
  encoding?: string;
  /** If given, an image that cannot be used is reported here and left out. Otherwise it is an error. */
  onUnreadable?: (name: string, error: ConvletError) => void;
  /** Called after each image file. */
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

export interface LabelledData extends Dataset {
  /** `[count, height, width, channels]` or `[count, features]`. Pixels are bytes. */
  inputs: Tensor;
  /** A class index for each sample; or a tensor, for tags, masks, pictures, values and boxes. */
  targets: Int32Array | Tensor;
  /** The names of the classes, the tags, or several columns of values. Otherwise empty. */
  labels: string[];
}

export interface StreamDataOptions extends Omit<
  ReadDataOptions,
  'layout' | 'arrays' | 'labelColumn' | 'header' | 'inputKind' | 'targetKind'
> {
  shape: readonly [height: number, width: number, channels: number];
  /** Images in a piece. Default: as many as fill 32 MiB, and at most 4,096. */
  pieceSize?: number;
}

/** Can be read any number of times, and gives the same pieces each time. */
export interface DataStream extends AsyncIterable<LabelledData> {
  readonly labels: string[];
  /** The image files that were found. */
  readonly count: number;
}
