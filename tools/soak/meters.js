// Reads a browser's processor time and memory from outside, through the DevTools protocol.
import { once } from 'node:events';
import { capture } from '../setup/commands.js';

/** Playwright opens no session on a worker, so its commands go through the page's. */
async function workerSession(pageSession) {
  const attached = once(pageSession, 'Target.attachedToTarget');
  await pageSession.send('Target.setAutoAttach', { autoAttach: true, waitForDebuggerOnStart: false, flatten: false });
  const [{ sessionId }] = await attached;
  return {
    async send(method) {
      const answer = once(pageSession, 'Target.receivedMessageFromTarget');
      await pageSession.send('Target.sendMessageToTarget', { sessionId, message: JSON.stringify({ id: 1, method }) });
      return JSON.parse((await answer)[0].message).result;
    },
  };
}

async function liveBytes(session) {
  await session.send('HeapProfiler.collectGarbage');
  const { usedSize, embedderHeapUsedSize, backingStorageSize } = await session.send('Runtime.getHeapUsage');
  return usedSize + embedderHeapUsedSize + backingStorageSize;
}

/** For a page whose engine is running in its worker. */
export async function openMeters(browser, page) {
  const browserSession = await browser.newBrowserCDPSession();
  const pageSession = await page.context().newCDPSession(page);
  const worker = await workerSession(pageSession);
  const processes = async () => (await browserSession.send('SystemInfo.getProcessInfo')).processInfo;
  return {
    cpuMs: async () => (await processes()).reduce((sum, { cpuTime }) => sum + 1000 * cpuTime, 0),
    async memory() {
      const scriptBytes = (await liveBytes(pageSession)) + (await liveBytes(worker));
      const kilobytes = capture('ps', ['-o', 'rss=', '-p', (await processes()).map(({ id }) => id).join()]);
      return { scriptBytes, residentBytes: kilobytes.match(/\d+/g).reduce((sum, size) => sum + 1024 * size, 0) };
    },
  };
}
