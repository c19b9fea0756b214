// Decides who may watch. Listening on loopback keeps other machines out, but not other users of this one, nor the web
// pages that the user has open.
import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export interface Refusal {
  status: number;
  reason: string;
}

function isToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export function refusalOf(request: IncomingMessage, token: string, isSocket: boolean): Refusal | undefined {
  const { host = '', origin } = request.headers;
  // Another name that resolves to loopback would make its pages this server's own. Any port passes, for SSH tunnels.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) {
    return { status: 403, reason: 'The host must be 127.0.0.1 or localhost.' };
  }
  if (origin === undefined ? isSocket : origin !== `http://${host}`) {
    return { status: 403, reason: 'Only the viewer page may connect.' };
  }
  const [path, query] = (request.url ?? '').split('?', 2);
  if (!isToken(new URLSearchParams(query).get('token') ?? '', token)) {
    return { status: 403, reason: 'The token is missing or wrong. Open the address that convlet printed.' };
  }
  if (path !== '/') return { status: 404, reason: 'There is only one page here.' };
  return request.method === 'GET' ? undefined : { status: 405, reason: 'Only GET is allowed.' };
}
