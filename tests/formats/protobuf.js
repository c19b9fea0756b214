// Just enough of protobuf's wire format to read ONNX's test data and to write small models. It runs in pages too.

function* varints(bytes, cursor = { at: 0 }) {
  while (cursor.at < bytes.length) {
    let value = 0n;
    for (let shift = 0n, more = true; more; shift += 7n) {
      value |= BigInt(bytes[cursor.at] & 127) << shift;
      more = bytes[cursor.at++] > 127;
    }
    yield BigInt.asIntN(64, value);
  }
}

/** The fields of a message in order, as `[number, value]`: a BigInt for a varint, else a view of the bytes. */
export function decode(bytes) {
  const cursor = { at: 0 };
  const numbers = varints(bytes, cursor);
  const fields = [];
  while (cursor.at < bytes.length) {
    const key = Number(numbers.next().value);
    if (key % 8 === 0) {
      fields.push([key >> 3, numbers.next().value]);
      continue;
    }
    const length = { 1: 8, 5: 4 }[key % 8] ?? Number(numbers.next().value);
    fields.push([key >> 3, bytes.subarray(cursor.at, (cursor.at += length))]);
  }
  return fields;
}

/** Every value of one field. */
export const all = (bytes, number) => decode(bytes).flatMap(([field, value]) => (field === number ? [value] : []));

export const text = (bytes, number) => new TextDecoder().decode(all(bytes, number)[0]);

/** A repeated integer field, packed or not. */
export const integers = (bytes, number) =>
  all(bytes, number).flatMap((value) => (typeof value === 'bigint' ? [value] : [...varints(value)]));

export function join(parts) {
  const bytes = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((at, part) => (bytes.set(part, at), at + part.length), 0);
  return bytes;
}

function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

/** The inverse of `decode`. A value may also be a number, a string, `{ float }`, or the fields of a nested message. */
export function encode(fields) {
  return join(
    fields.flatMap(([number, value]) => {
      if (typeof value === 'number' || typeof value === 'bigint') return [varint(number * 8), varint(value)];
      if (value.float !== undefined)
        return [varint(number * 8 + 5), new Uint8Array(Float32Array.of(value.float).buffer)];
      let bytes = Array.isArray(value) ? encode(value) : value;
      if (typeof value === 'string') bytes = new TextEncoder().encode(value);
      return [varint(number * 8 + 2), varint(bytes.length), bytes];
    }),
  );
}
