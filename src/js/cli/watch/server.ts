// Serves the viewer page and its WebSocket on loopback. It knows nothing of frames.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { WebSocket } from 'ws';
import { ConvletError } from '../../index.js';
import { refusalOf } from './guard.js';
import { LARGEST_MESSAGE_BYTES } from './viewer-messages.js';

const LOOPBACK = '127.0.0.1';
const MOST_VIEWERS = 16;
// A browser answers pings even for a hidden tab, so silence means that the viewer has gone without a word.
const HEARTBEAT_MS = 30_000;
const GOODBYE_MS = 1000;

export interface WatchServer {
  /** With the token. */
  address: string;
  close(code: number): Promise<void>;
}

function pageHeaders(page: string): Record<string, string> {
  const hashOf = (tag: string): string => {
    const text = page.slice(page.indexOf(`<${tag}>`) + tag.length + 2, page.lastIndexOf(`</${tag}>`));
    return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  };
  return {
    'Content-Type': 'text/html; charset=utf-8',
    'Content-Security-Policy':
      `default-src 'none'; script-src ${hashOf('script')}; style-src ${hashOf('style')}; img-src data:; ` +
      "connect-src 'self'; frame-ancestors 'none'",
    'Referrer-Policy': 'no-referrer',
    'Cache-Control': 'no-store',
  };
}

/** Port 0 is any free one. */
export async function startServer(
  page: string,
  port: number,
  onViewer: (socket: WebSocket) => void,
): Promise<WatchServer> {
  const { WebSocketServer } = await import('ws');
  const token = randomBytes(24).toString('base64url');
  const headers = pageHeaders(page);
  const sockets = new WebSocketServer({ noServer: true, maxPayload: LARGEST_MESSAGE_BYTES });
  const silent = new WeakSet<WebSocket>();

  const server = createServer((request, response) => {
    const refusal = refusalOf(request, token, false);
    if (refusal) response.writeHead(refusal.status, { 'Content-Type': 'text/plain' }).end(`${refusal.reason}\n`);
    else response.writeHead(200, headers).end(page);
  });
  server.on('upgrade', (request, stream, head) => {
    stream.on('error', () => stream.destroy());
    const status = refusalOf(request, token, true)?.status ?? (sockets.clients.size >= MOST_VIEWERS ? 503 : undefined);
    if (status) {
      stream.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`, () => stream.destroy());
      return;
    }
    sockets.handleUpgrade(request, stream, head, (socket) => {
      // ws closes the socket itself after an error, such as a message that is too large.
      socket.on('error', () => undefined).on('pong', () => silent.delete(socket));
      onViewer(socket);
    });
  });

  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch (cause) {
    const problem = `Cannot listen on port ${port} (${(cause as NodeJS.ErrnoException).code})`;
    throw new ConvletError('IO_ERROR', `${problem}. Give another --watch-port, or none for any free one.`, { cause });
  }
  const heartbeat = setInterval(() => {
    for (const socket of sockets.clients) {
      if (silent.has(socket)) socket.terminate();
      else socket.ping();
      silent.add(socket);
    }
  }, HEARTBEAT_MS);

  return {
    address: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close(code) {
      clearInterval(heartbeat);
      server.close();
      server.closeAllConnections();
      const allClosed = new Promise((resolve) => sockets.close(resolve));
      for (const socket of sockets.clients) socket.close(code);
      const patience = setTimeout(() => sockets.clients.forEach((socket) => socket.terminate()), GOODBYE_MS);
      await allClosed;
      clearTimeout(patience);
    },
  };
}
