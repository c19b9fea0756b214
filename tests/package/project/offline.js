// Keeps the development server of Next.js from asking the network about upgrades. Convlet does not need it.
const { fetch } = globalThis;
globalThis.fetch = (target, options) =>
  new URL(target.url ?? target).hostname === '127.0.0.1'
    ? fetch(target, options)
    : Promise.reject(new Error('Offline.'));
