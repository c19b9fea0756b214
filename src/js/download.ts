// Fetches a file, and says how that failed: no connection, a refusal, a stall or a cut.
import { ConvletError } from './errors.js';
import { isNode } from './platform.js';

/** A download may take any time, but ends when nothing at all arrives for this long. */
const STALL_SECONDS = 30;

/** `total` is null if the server does not tell it. */
export type OnBytes = (loaded: number, total: number | null) => void;

export const fetchError = (name: string, problem: string, cause?: unknown) =>
  new ConvletError('IO_ERROR', `Cannot fetch ${name}: ${problem}.`, { cause });

/** Whether the error is one after which the same request may succeed. */
export const mayPass = ({ message }: Error): boolean => /(Try again|status (5\d\d|429))\.$/.test(message);

/** Each completes "Cannot fetch the file:". */
interface Problems {
  stalled: string;
  failed(cause: unknown): string;
}

/** Only Node tells why. */
function describeNoAnswer(error: unknown): string {
  const code = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code;
  if (code === 'UND_ERR_SOCKET' || code === 'ECONNRESET') return 'the connection was cut before any answer. Try again';
  return `the request failed. Check the address${isNode ? '' : ", the server's CORS headers"} and the network`;
}

/** `name` is the URL as messages show it. */
export async function download(
  url: string | URL,
  name: string,
  signal?: AbortSignal,
  onBytes?: OnBytes,
): Promise<Blob> {
  signal?.throwIfAborted();
  const request = new AbortController();
  const abort = () => request.abort();
  let loaded = 0;
  let stated = 0;
  const progress = () => `after ${loaded}${stated > loaded ? ` of ${stated}` : ''} bytes`;

  async function awaitServer<Answer>(answer: Promise<Answer>, problems: Problems) {
    // Counting ticks leaves out the time in which this thread was busy or the machine asleep.
    let seconds = 0;
    const timer = setInterval(() => ++seconds === STALL_SECONDS && abort(), 1000);
    try {
      return await answer;
    } catch (cause) {
      signal?.throwIfAborted();
      throw fetchError(name, request.signal.aborted ? problems.stalled : problems.failed(cause), cause);
    } finally {
      clearInterval(timer);
    }
  }

  signal?.addEventListener('abort', abort);
  try {
    const response = await awaitServer(fetch(String(url), { signal: request.signal }), {
      stalled: `the request stalled, with no answer for ${STALL_SECONDS} seconds. Try again`,
      failed: describeNoAnswer,
    });
    if (!response.ok) throw fetchError(name, `the server answered with status ${response.status}`);
    // The length of a compressed answer is not that of the file.
    if (!response.headers.has('content-encoding')) stated = Number(response.headers.get('content-length'));
    const reader = response.body?.getReader();
    const parts: BlobPart[] = [];
    while (reader) {
      const { done, value } = await awaitServer(reader.read(), {
        stalled: `the download stalled ${progress()}, and nothing more came for ${STALL_SECONDS} seconds. Try again`,
        failed: () => `the download was cut off ${progress()}. Try again`,
      });
      if (done) break;
      parts.push(value);
      loaded += value.length;
      onBytes?.(loaded, stated >= loaded ? stated : null);
    }
    return new Blob(parts, { type: response.headers.get('content-type') ?? '' });
  } finally {
    signal?.removeEventListener('abort', abort);
    abort();
  }
}
