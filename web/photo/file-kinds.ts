// Tells photos from models by their files' names. What a file really holds shows when it is read.

const MAIN_FILE = /\.(onnx|tflite)$|(^|\/)model\.json$/i;
const OTHER_MODEL_FILE = /\.(zip|json|bin|safetensors|ort|pb|pt|pth|h5|keras)$/i;
/** Not every system gives these a type. */
const PHOTO_FILE = /\.(jpe?g|jfif|png|webp|avif|gif|bmp|tiff?|svg|hei[cf])$/i;

export function nameOfModel(files: File[]): string {
  const names = files.map(({ name }) => name);
  return names.find((name) => MAIN_FILE.test(name)) ?? names.find((name) => /\.json$/i.test(name)) ?? names[0];
}

/** The file of a drop that is meant as the photo, or null if the drop is a model. */
export function photoAmong(files: File[], isOnModelCheck: boolean): File | null {
  if (files.some(({ name }) => MAIN_FILE.test(name))) return null;
  // macOS leaves a "._" twin beside each file on other systems' drives.
  const photo = files.find(
    ({ name, type }) => !/(^|\/)\._/.test(name) && (type.startsWith('image/') || PHOTO_FILE.test(name)),
  );
  return photo ?? (isOnModelCheck || files.some(({ name }) => OTHER_MODEL_FILE.test(name)) ? null : files[0]);
}
