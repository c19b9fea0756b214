// Protobuf messages as lists of fields, so that whatever is not edited is written back as it was.

/** An integer; or bytes, which are of a fixed size if they have a `wireType`. A string is written as its UTF-8. */
export type Field = readonly [number: number, value: bigint | Uint8Array | string, wireType?: number];

const [VARINT, FIXED_64, DELIMITED] = [0, 1, 2];

class Reader {
  #at = 0;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get hasMore(): boolean {
    return this.#at < this.#bytes.length;
  }

  integer(): bigint {
    let value = 0n;
    for (let shift = 0n, byte = 128; byte >= 128; shift += 7n) {
      byte = this.#bytes[this.#at++];
      value |= BigInt(byte & 127) << shift;
    }
    return BigInt.asIntN(64, value);
  }

  take(length: number): Uint8Array {
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }
}

/** For a message that the engine has written, and so is whole. */
export function decode(message: Uint8Array): Field[] {
  const [reader, fields] = [new Reader(message), [] as Field[]];
  while (reader.hasMore) {
    const key = Number(reader.integer());
    const [number, wireType] = [key >> 3, key & 7];
    if (wireType === VARINT) fields.push([number, reader.integer()]);
    else if (wireType === DELIMITED) fields.push([number, reader.take(Number(reader.integer()))]);
    else fields.push([number, reader.take(wireType === FIXED_64 ? 8 : 4), wireType]);
  }
  return fields;
}

function varint(value: number | bigint): number[] {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

export function encode(fields: readonly Field[]): Uint8Array {
  const pieces = fields.flatMap(([number, value, wireType]): ArrayLike<number>[] => {
    if (typeof value === 'bigint') return [varint((number << 3) | VARINT), varint(value)];
    const bytes = typeof value === 'string' ? new TextEncoder().encode(value) : value;
    return [varint((number << 3) | (wireType ?? DELIMITED)), wireType ? [] : varint(bytes.length), bytes];
  });
  const message = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  pieces.reduce((at, piece) => (message.set(piece, at), at + piece.length), 0);
  return message;
}

const valuesOf = (fields: readonly Field[], wanted: number): Field[1][] =>
  fields.filter(([number]) => number === wanted).map(([, value]) => value);

export const messagesOf = (fields: readonly Field[], number: number) => valuesOf(fields, number) as Uint8Array[];

export const integersOf = (fields: readonly Field[], number: number) => valuesOf(fields, number) as bigint[];

export const textsOf = (fields: readonly Field[], number: number): string[] =>
  valuesOf(fields, number).map((value) =>
    typeof value === 'string' ? value : new TextDecoder('utf-8', { ignoreBOM: true }).decode(value as Uint8Array),
  );

export const without = (fields: readonly Field[], ...numbers: number[]): Field[] =>
  fields.filter(([number]) => !numbers.includes(number));
