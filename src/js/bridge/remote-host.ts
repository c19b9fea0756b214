// The host as an object whose every method is asynchronous, and goes through one function.
import type { Host } from '../host/host.js';

type Asynchronous<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

export type RemoteHost = Asynchronous<Host>;

type Call = (method: keyof Host, args: unknown[]) => Promise<unknown>;

export function hostCalling(call: Call): RemoteHost {
  return new Proxy({} as RemoteHost, {
    get: (_, method: keyof Host | 'then') =>
      method === 'then' ? undefined : (...args: unknown[]) => call(method, args),
  });
}

export const callOn = (target: object, method: keyof Host, args: unknown[]): unknown =>
  (target as Record<string, (...args: unknown[]) => unknown>)[method](...args);
