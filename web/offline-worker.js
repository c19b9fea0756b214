// The service worker: keeps a copy of the whole site, and answers from it when the server cannot be reached.
// The build defines `SITE` above this text: the version, the files, and which of them are cached only once used.
/* global SITE */

// Copies of the page under other paths of this origin have caches of their own.
const PREFIX = `convlet-page ${self.registration.scope} `;
const CACHE = PREFIX + SITE.version;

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

async function answer(event, file) {
  try {
    const response = await fetch(event.request);
    if (response.ok && SITE.onDemand.includes(file)) event.waitUntil(keep(file, response.clone()));
    return response;
  } catch {
    return (await caches.match(file, { cacheName: CACHE, ignoreVary: true })) ?? Response.error();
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
