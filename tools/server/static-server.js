// A file server on loopback for the page, the browser tests and the benchmark.
import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';

const HOST = '127.0.0.1';

const TYPES = {
  '.css': 'text/css; charset=utf-8',
  '.html': 'text/html; charset=utf-8',
  '.jpeg': 'image/jpeg',
  '.jpg': 'image/jpeg',
  '.js': 'text/javascript; charset=utf-8',
  '.json': 'application/json',
  '.mjs': 'text/javascript; charset=utf-8',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain; charset=utf-8',
  '.wasm': 'application/wasm',
  '.webp': 'image/webp',
};

/** With these a page may share memory between threads. */
const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** The file that a URL's path names, or undefined. Neither `..` nor a link leads out of a mounted folder. */
async function locate(mounts, url) {
  try {
    const path = decodeURIComponent(url.split('?')[0]);
    const [prefix, folder] = mounts.find(([start]) => path.startsWith(start));
    const base = await realpath(folder);
    const file = await realpath(join(base, path.slice(prefix.length), path.endsWith('/') ? 'index.html' : ''));
    const stats = await stat(file);
    return file.startsWith(base + sep) && stats.isFile() ? { file, size: stats.size } : undefined;
  } catch {
    return undefined;
  }
}

async function respond(request, response, { mounts, headers, fallback }) {
  const refuse = (status, text) => response.writeHead(status, { ...headers, 'Content-Type': TYPES['.txt'] }).end(text);
  // Another site can point a name of its own at loopback, and would then be allowed to read the answers.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? '')) return refuse(403, 'Unknown host\n');
  if (request.method !== 'GET' && request.method !== 'HEAD') return refuse(405, 'Only GET and HEAD\n');
  const found = (await locate(mounts, request.url)) ?? (fallback && (await locate(mounts, fallback)));
  if (!found) return refuse(404, 'Not found\n');
  const type = TYPES[extname(found.file).toLowerCase()] ?? 'application/octet-stream';
  response.writeHead(200, { ...headers, 'Content-Type': type, 'Content-Length': found.size });
  await pipeline(createReadStream(found.file), response);
}

/**
 * `mounts` maps URL prefixes that end in a slash to folders; the longest match wins. Port 0 is any free one.
 * `fallback` is a path whose file answers for all missing ones, as on the host of a single-page app.
 * Returns `{ origin, close() }`.
 */
export async function startServer({ mounts, port = 0, isolated = true, headers = {}, fallback }) {
  const longestFirst = Object.entries(mounts).sort(([a], [b]) => b.length - a.length);
  const allHeaders = {
    'Cache-Control': 'no-cache',
    'X-Content-Type-Options': 'nosniff',
    ...(isolated ? ISOLATION_HEADERS : {}),
    ...headers,
  };
  const server = createServer((request, response) => {
    respond(request, response, { mounts: longestFirst, headers: allHeaders, fallback }).catch(() => response.destroy());
  });
  await new Promise((resolve, reject) => server.once('error', reject).listen(port, HOST, resolve));
  return {
    origin: `http://${HOST}:${server.address().port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(resolve);
        server.closeAllConnections();
      }),
  };
}
