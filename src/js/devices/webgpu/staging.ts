// Brings buffers' contents to the host. The reads of one submission share a staging buffer, and so one wait.
import { BufferUsage, MAP_READ } from './flags.js';
import type { Workspace } from './workspace.js';

export interface Read {
  source: GPUBuffer;
  count: number;
  /** The bytes of an element on the device, and on the host. Narrow integers are computed as whole words. */
  storedSize: number;
  size: number;
  /** Set once the values have arrived, and are known to be real. */
  bytes?: Uint8Array;
}

/** Reads that have been copied into one staging buffer, which ends with the submission's serial number. */
export interface Transfer {
  reads: Read[];
  buffer: GPUBuffer;
  byteLength: number;
  serial: number;
}

const SERIAL_BYTES = 4;
const MOST_SHARED_BYTES = 2 ** 25;
// Enough for the steps that are in flight, at two batch sizes.
const MOST_KEPT_BUFFERS = 16;
// A larger buffer that brought a snapshot of the weights is not worth keeping for the next.
const MOST_KEPT_SNAPSHOT_BYTES = 2 ** 22;

const storedBytes = ({ count, storedSize }: Read): number => 4 * Math.ceil((count * storedSize) / 4);

function narrowed(mapped: ArrayBuffer, offset: number, { count, storedSize, size }: Read): Uint8Array {
  if (storedSize === size) return new Uint8Array(mapped, offset, count * size).slice();
  const words = new Uint32Array(mapped, offset, count);
  return new Uint8Array((size === 1 ? new Uint8Array(words) : new Uint16Array(words)).buffer);
}

export class Staging {
  readonly #workspace: Workspace;
  /** Least recently used first. */
  readonly #free: GPUBuffer[] = [];
  #serialBuffer?: GPUBuffer;
  #serial = 0;
  #isClosed = false;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Records the copies. Once `encoder` is submitted, each transfer must be given to `deliver`. */
  stage(encoder: GPUCommandEncoder, reads: Read[]): Transfer[] {
    if (reads.length === 0) return [];
    const { device, traits } = this.#workspace.executor;
    const serial = ++this.#serial;
    this.#serialBuffer ??= this.#workspace.createBuffer(SERIAL_BYTES)!;
    device.queue.writeBuffer(this.#serialBuffer, 0, Uint32Array.of(serial));

    const groups: Pick<Transfer, 'reads' | 'byteLength'>[] = [];
    for (const read of reads) {
      const room = Math.min(MOST_SHARED_BYTES, traits.bindingBytes) - (groups.at(-1)?.byteLength ?? Infinity);
      if (storedBytes(read) > room) groups.push({ reads: [], byteLength: SERIAL_BYTES });
      groups.at(-1)!.reads.push(read);
      groups.at(-1)!.byteLength += storedBytes(read);
    }
    return groups.map((group) => {
      const buffer = this.#take(group.byteLength);
      let offset = 0;
      for (const read of group.reads) {
        encoder.copyBufferToBuffer(read.source, 0, buffer, offset, storedBytes(read));
        offset += storedBytes(read);
      }
      encoder.copyBufferToBuffer(this.#serialBuffer!, 0, buffer, offset, SERIAL_BYTES);
      return { ...group, buffer, serial };
    });
  }

  /**
   * Fills the reads, unless the workspace has failed by the time that `checked` resolves. Work that was refused, or that
   * a crashed driver dropped, leaves zeros or earlier contents. The serial number went the same way as the values, so it
   * shows whether they are real even if no error is reported.
   */
  async deliver(
    { reads, buffer, byteLength, serial }: Transfer,
    checked: Promise<void>,
    isOfRun: boolean,
  ): Promise<void> {
    const workspace = this.#workspace;
    try {
      await Promise.all([buffer.mapAsync(MAP_READ, 0, byteLength), checked]);
      if (!workspace.failure) {
        const mapped = buffer.getMappedRange(0, byteLength);
        if (new Uint32Array(mapped, byteLength - SERIAL_BYTES)[0] !== serial) throw new Error('it skipped some work');
        let offset = 0;
        for (const read of reads) {
          read.bytes = narrowed(mapped, offset, read);
          offset += storedBytes(read);
        }
      }
      buffer.unmap();
    } catch (error) {
      // A buffer that could not be allocated cannot be mapped either, which is no sign of a loss.
      await checked;
      if (!workspace.failure) workspace.executor.lose((error as Error).message);
    }
    const isKept = !this.#isClosed && !workspace.failure && (isOfRun || buffer.size <= MOST_KEPT_SNAPSHOT_BYTES);
    if (isKept) this.#free.push(buffer);
    else workspace.destroyBuffer(buffer);
    if (this.#free.length > MOST_KEPT_BUFFERS) workspace.destroyBuffer(this.#free.shift());
  }

  release(): void {
    for (const buffer of this.#free.splice(0)) this.#workspace.destroyBuffer(buffer);
  }

  close(): void {
    this.#isClosed = true;
    this.release();
    this.#workspace.destroyBuffer(this.#serialBuffer);
  }

  #take(bytes: number): GPUBuffer {
    const at = this.#free.findLastIndex(({ size }) => size >= bytes && size <= 2 * bytes);
    if (at >= 0) return this.#free.splice(at, 1)[0];
    return this.#workspace.createBuffer(bytes, BufferUsage.mapRead | BufferUsage.copyTarget)!;
  }
}
