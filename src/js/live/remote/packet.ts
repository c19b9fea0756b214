// A sender's messages as bytes: the length of a JSON header, the header, and then a frame's pixels. Both ends come from
// one build, so the format has no version.
import { anything, boolean, byType, finite, integer, list, object, string } from '../../checks/check.js';
import { ConvletError } from '../../errors.js';
import type { SenderMessage } from '../channel/messages.js';

const LENGTH_BYTES = 4;

export interface Picture {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** Pictures, and whatever JSON goes with them. */
export interface PictureFrame<Caption> {
  caption: Caption;
  pictures: Picture[];
}

export interface PackedFrame<Caption> {
  caption: Caption;
  sizes: [width: number, height: number][];
  isDeflated: boolean;
  /** The RGBA pixels of all the pictures. */
  bytes: Uint8Array;
}

export function toPacket<Caption, Metric>(message: SenderMessage<PackedFrame<Caption>, Metric>): Uint8Array {
  const body = message.type === 'frame' ? message.payload.bytes : new Uint8Array();
  const fields = message.type === 'frame' ? { ...message, payload: { ...message.payload, bytes: undefined } } : message;
  const header = new TextEncoder().encode(JSON.stringify(fields));
  const packet = new Uint8Array(LENGTH_BYTES + header.length + body.length);
  new DataView(packet.buffer).setUint32(0, header.length);
  packet.set(header, LENGTH_BYTES);
  packet.set(body, LENGTH_BYTES + header.length);
  return packet;
}

const damaged = (cause?: unknown) =>
  new ConvletError('INVALID_DATA', 'A packet of the live view is damaged.', { cause });

const [type, metrics] = [string, list(anything)];
const payload = object({ caption: anything, sizes: list(list(integer(0), 2, 2)), isDeflated: boolean }, {});
const frameNumbers = { id: finite, input: finite, skipped: finite, startedAt: finite, madeAt: finite, sentAt: finite };
const checkHeader = byType<unknown>({
  frame: object({ type, metrics, payload, ...frameNumbers }, {}),
  metrics: object({ type, metrics }, {}),
  pong: object({ type, viewerTime: finite, senderTime: finite }, {}),
});

export function fromPacket<Caption, Metric>(packet: Uint8Array): SenderMessage<PackedFrame<Caption>, Metric> {
  try {
    const end = LENGTH_BYTES + new DataView(packet.buffer, packet.byteOffset, packet.length).getUint32(0);
    const fields: unknown = JSON.parse(new TextDecoder().decode(packet.subarray(LENGTH_BYTES, end)));
    const message = checkHeader(fields, 'The header') as SenderMessage<PackedFrame<Caption>, Metric>;
    if (message.type === 'frame') message.payload.bytes = packet.subarray(end);
    return message;
  } catch (cause) {
    throw damaged(cause);
  }
}

export async function unpackFrame<Caption>(packed: PackedFrame<Caption>): Promise<PictureFrame<Caption>> {
  let { bytes } = packed;
  if (packed.isDeflated) {
    const stream = new Blob([bytes as BlobPart]).stream().pipeThrough(new DecompressionStream('deflate'));
    const inflated = await new Response(stream).arrayBuffer().catch((cause: unknown) => {
      throw damaged(cause);
    });
    bytes = new Uint8Array(inflated);
  }
  let end = 0;
  const pictures = packed.sizes.map(([width, height]) => ({
    width,
    height,
    data: bytes.subarray(end, (end += 4 * width * height)),
  }));
  if (end !== bytes.length) throw damaged();
  return { caption: packed.caption, pictures };
}
