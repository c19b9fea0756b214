// Tells the platform's objects by their tag. One from another frame, a vm context or Jest is no instance of this
// realm's classes.

export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export const isLocation = (value: unknown): value is string | URL =>
  typeof value === 'string' || tagOf(value) === 'URL';

export const isFile = (value: unknown): value is File => tagOf(value) === 'File';

export const isBlob = (value: unknown): value is Blob => tagOf(value) === 'Blob' || isFile(value);

export const isBuffer = (value: unknown): value is ArrayBuffer => tagOf(value).endsWith('ArrayBuffer');

export const isBytes = (value: unknown): value is ArrayBuffer | ArrayBufferView =>
  isBuffer(value) || ArrayBuffer.isView(value);

/** A view of the same memory. A buffer that has been transferred away has no bytes. */
export function viewBytes(value: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (value.byteLength === 0) return new Uint8Array();
  return isBuffer(value) ? new Uint8Array(value) : new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
}

/** A Blob copies its parts, but takes none from shared memory. */
export function copyToBlob(value: ArrayBuffer | ArrayBufferView): Blob {
  const bytes = viewBytes(value);
  return new Blob([(tagOf(bytes.buffer) === 'ArrayBuffer' ? bytes : bytes.slice()) as BlobPart]);
}
