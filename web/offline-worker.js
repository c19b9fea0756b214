// The service worker: keeps a copy of the whole site, and answers from it when the server is away, fails or hangs.
// The build defines `SITE` above this text: the version, the files, and which of them are cached only once used.
/* global SITE */

// Copies of the page under other paths of this origin have caches of their own.
const PREFIX = `convlet-page ${self.registration.scope} `;
const CACHE = PREFIX + SITE.version;
/** A server that sends nothing for this long is taken to hang. */
const PATIENCE_MS = 3000;

/** Once the server has failed, the rest of that visit comes from the copy: it waits no more, and mixes no versions. */
let hasServerFailed = false;

async function keepSite() {
  const cache = await caches.open(CACHE);
  const files = SITE.files.filter((file) => !SITE.onDemand.includes(file));
  await cache.addAll(files.map((file) => new Request(file, { cache: 'no-cache' })));
  await self.skipWaiting();
}

async function takeOver() {
  for (const name of await caches.keys()) if (name.startsWith(PREFIX) && name !== CACHE) await caches.delete(name);
  await self.clients.claim();
}

async function keep(file, response) {
  await (await caches.open(CACHE)).put(file, response);
}

/** A missing page is a site that was taken down. Any other missing file was replaced by a newer version. */
const isFailure = ({ status }, { mode }) =>
  status >= 500 || status === 408 || status === 429 || (status === 404 && mode !== 'navigate');

/** The server's answer once all of it has come, however slowly. Rejects if the server fails or falls silent. */
async function wholeAnswer(request) {
  const stopper = new AbortController();
  let timer;
  function waitAnew() {
    clearTimeout(timer);
    timer = setTimeout(() => stopper.abort(), PATIENCE_MS);
  }
  try {
    waitAnew();
    const response = await fetch(request, { signal: stopper.signal });
    if (isFailure(response, request)) throw new Error(`The server answered with status ${response.status}.`);
    const reader = response.clone().body?.getReader();
    do waitAnew();
    while (reader && !(await reader.read()).done);
    return response;
  } finally {
    clearTimeout(timer);
  }
}

async function answer(event, file) {
  const { request } = event;
  if (request.mode === 'navigate') hasServerFailed = false;
  const copy = await caches.match(file, { cacheName: CACHE, ignoreVary: true }).catch(() => undefined);
  if (copy && hasServerFailed) return copy;
  try {
    const response = await (copy ? wholeAnswer(request) : fetch(request));
    if (response.ok && SITE.onDemand.includes(file)) event.waitUntil(keep(file, response.clone()));
    return response;
  } catch {
    hasServerFailed = true;
    return copy ?? Response.error();
  }
}

self.addEventListener('install', (event) => event.waitUntil(keepSite()));
self.addEventListener('activate', (event) => event.waitUntil(takeOver()));
self.addEventListener('fetch', (event) => {
  const { scope } = self.registration;
  const address = event.request.url.replace(/[?#].*/, '');
  const file = address.slice(scope.length).replace(/^(index\.html)?$/, './');
  if (address.startsWith(scope) && SITE.files.includes(file)) event.respondWith(answer(event, file));
});
