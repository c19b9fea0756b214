// Reads a table of a FlatBuffer by its fields' slots. The library trusts its input, so every offset is checked here.
import { ByteBuffer } from 'flatbuffers';
import { ConvletError } from '../errors.js';

/** Tables may share their lists, so a small file can stand for any number of them. */
const MAX_LISTED_BYTES = 2 ** 26;
/** What a table counts as. */
const TABLE_BYTES = 64;

export const damaged = (problem: string): ConvletError =>
  new ConvletError('INVALID_MODEL', `The TFLite file is damaged or cut short: ${problem}.`);

interface Source {
  buffer: ByteBuffer;
  listedBytes: number;
}

/** A copy, which is aligned for any typed array. A Node Buffer's own `slice` makes none. */
export const copyOf = (bytes: Uint8Array): ArrayBuffer => new Uint8Array(bytes).buffer;

/** A field that is absent gives its fallback, or an empty list. */
export class Table {
  readonly #source: Source;
  readonly #position: number;

  /** `pointer` is the place of the offset that leads to the table. */
  private constructor(source: Source, pointer: number) {
    this.#source = source;
    const { buffer } = source;
    this.#count(TABLE_BYTES);
    this.#position = this.#within(buffer.__indirect(this.#within(pointer, 4)), 4);
    const fields = this.#within(this.#position - buffer.readInt32(this.#position), 4);
    this.#within(fields, buffer.readUint16(fields));
  }

  static root(bytes: Uint8Array): Table {
    return new Table({ buffer: new ByteBuffer(bytes), listedBytes: 0 }, 0);
  }

  /** Also for an enum, a union's type and a boolean. */
  byte(slot: number): number {
    const at = this.#field(slot, 1);
    return at ? this.#source.buffer.readUint8(at) : 0;
  }

  int(slot: number, fallback = 0): number {
    const at = this.#field(slot, 4);
    return at ? this.#source.buffer.readInt32(at) : fallback;
  }

  long(slot: number): number {
    const at = this.#field(slot, 8);
    return at ? Number(this.#source.buffer.readUint64(at)) : 0;
  }

  float(slot: number): number {
    const at = this.#field(slot, 4);
    return at ? this.#source.buffer.readFloat32(at) : 0;
  }

  /** A view of a list whose elements have this size. */
  bytes(slot: number, elementSize = 1): Uint8Array {
    const [start, length] = this.#list(slot, elementSize);
    return this.#source.buffer.bytes().subarray(start, start + length * elementSize);
  }

  copy(slot: number, elementSize: number): ArrayBuffer {
    const bytes = this.bytes(slot, elementSize);
    this.#count(bytes.length);
    return copyOf(bytes);
  }

  ints(slot: number): number[] {
    return Array.from(new Int32Array(this.copy(slot, 4)));
  }

  longs(slot: number): number[] {
    return Array.from(new BigInt64Array(this.copy(slot, 8)), Number);
  }

  floats(slot: number): number[] {
    return Array.from(new Float32Array(this.copy(slot, 4)));
  }

  text(slot: number): string {
    return new TextDecoder().decode(this.copy(slot, 1));
  }

  table(slot: number): Table | undefined {
    const at = this.#field(slot, 4);
    return at ? new Table(this.#source, at) : undefined;
  }

  tables(slot: number): Table[] {
    const [start, length] = this.#list(slot, 4);
    return Array.from({ length }, (_, index) => new Table(this.#source, start + 4 * index));
  }

  #within(start: number, size: number): number {
    if (start < 0 || size < 0 || start + size > this.#source.buffer.capacity()) throw damaged('it points past its end');
    return start;
  }

  #count(bytes: number): void {
    if ((this.#source.listedBytes += bytes) <= MAX_LISTED_BYTES) return;
    throw new ConvletError(
      'LIMIT_EXCEEDED',
      `The TFLite file's tables, names and lists take more than ${MAX_LISTED_BYTES} bytes, without its weights.`,
    );
  }

  /** 0 if the field is absent. */
  #field(slot: number, size: number): number {
    const offset = this.#source.buffer.__offset(this.#position, 4 + 2 * slot) & 0xffff;
    return offset && this.#within(this.#position + offset, size);
  }

  #list(slot: number, elementSize: number): [start: number, length: number] {
    const at = this.#field(slot, 4);
    if (!at) return [0, 0];
    const { buffer } = this.#source;
    this.#within(buffer.__indirect(at), 4);
    const length = buffer.__vector_len(at);
    return [this.#within(buffer.__vector(at), length * elementSize), length];
  }
}
