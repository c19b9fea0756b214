// Where the package is running.

export const isNode: boolean =
  typeof process === 'object' && typeof process.versions?.node === 'string' && typeof document === 'undefined';
