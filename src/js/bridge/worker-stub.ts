// A worker cannot start from another origin's script, but can from a stub that imports it.

/**
 * On an isolated page, WebKit refuses a static import from another origin. A dynamic one lets messages arrive before the
 * script listens, so the stub holds them back until then.
 */
const stubSource = (address: string): string => `
const early = [];
function hold(event) {
  event.stopImmediatePropagation();
  early.push(event.data);
}
addEventListener('message', hold);
import(${JSON.stringify(address)}).then(() => {
  removeEventListener('message', hold);
  for (const data of early.splice(0)) dispatchEvent(new MessageEvent('message', { data }));
}, reportError);`;

// These are never revoked, since the engine's threads start from them too.
const stubs = new Map<string, string>();

/** An address from which a worker can run the script at `address`. */
export function ofOwnOrigin(address: string): string {
  if (new URL(address).origin === location.origin) return address;
  if (!stubs.has(address)) {
    stubs.set(address, URL.createObjectURL(new Blob([stubSource(address)], { type: 'text/javascript' })));
  }
  return stubs.get(address)!;
}
