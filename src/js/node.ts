// Reaches Node's modules from code that also runs in browsers.

/** The name is no literal here, so that bundlers for the browser do not try to resolve it. */
export function importUnderNode<Module>(name: string): Promise<Module> {
  return import(/* webpackIgnore: true */ /* @vite-ignore */ name) as Promise<Module>;
}

export const fileSystem = () => importUnderNode<typeof import('node:fs/promises')>('node:fs/promises');
