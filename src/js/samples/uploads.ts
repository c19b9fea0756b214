// Hands samples to the engine's thread, in parts, so that a page never freezes.
import type { Connection } from '../bridge/connection.js';
import { copyData, kindOf } from '../checks/tensor.js';
import { transfer } from '../engine/wire.js';
import type { HeldArray, HeldKind, SampleRef } from '../host/arrays.js';
import { inputsOf, lossesOf, type Samples } from './samples.js';
import { PART } from './scan.js';

/** Arrays on the engine's thread that last until `release`. */
export class Uploads {
  readonly #connection: Connection;
  readonly #signal?: AbortSignal;
  #ids: number[] = [];

  constructor(connection: Connection, signal?: AbortSignal) {
    this.#connection = connection;
    this.#signal = signal;
  }

  async add(samples: Samples): Promise<SampleRef> {
    const ref: SampleRef = { inputs: [], targets: [], count: samples.count };
    for (const { data } of inputsOf(samples)) ref.inputs.push(await this.#upload(data));
    for (const { targets } of lossesOf(samples)) ref.targets.push(await this.#upload(targets));
    return ref;
  }

  async release(): Promise<void> {
    // A worker that has died or been stopped holds nothing.
    await this.#connection.host.dropArrays(this.#ids.splice(0)).catch(() => undefined);
  }

  async #upload(array: HeldArray): Promise<number> {
    const { host, isLocal } = this.#connection;
    const id = await (isLocal ? host.holdArray(array) : host.allocateArray(kindOf(array) as HeldKind, array.length));
    this.#ids.push(id);
    for (let start = 0; !isLocal && start < array.length; start += PART) {
      this.#signal?.throwIfAborted();
      const part = copyData(array, start, start + PART);
      await host.fillArray(id, start, transfer(part, [part.buffer]));
    }
    return id;
  }
}
