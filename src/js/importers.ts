// The formats that are translated to ONNX. Each is told by its content, and its importer is fetched when first needed.
import { isJson, type ModelFiles } from './sources/model-files.js';
import type { Importer, Stated } from './translation/open.js';
import type { Model, ModelOptions } from './types.js';

interface Format {
  recognises(files: ModelFiles): boolean;
  importer(): Promise<Importer>;
}

const FORMATS: Format[] = [
  {
    recognises: ({ bytes }) => String.fromCharCode(...bytes.subarray(4, 8)) === 'TFL3',
    importer: () => import('./tflite/translate.js'),
  },
  { recognises: isJson, importer: () => import('./tfjs/translate.js') },
];

/** Undefined if the file is of none of these formats, and so should be ONNX. */
export function openTranslated(files: ModelFiles, settings: ModelOptions, stated: Stated): Promise<Model> | undefined {
  const format = FORMATS.find(({ recognises }) => recognises(files));
  return (
    format &&
    Promise.all([import('./translation/open.js'), format.importer()]).then(([{ openImported }, importer]) =>
      openImported(importer, files, settings, stated),
    )
  );
}
