// Gives a test file one page, in which the exports of in-page.js are the global `webgl`.
import { after, before } from 'node:test';
import { openBrowser } from '../../support/browser.js';

export async function loadInPage(page) {
  await page.evaluate(async () => {
    globalThis.webgl = await import('/tests/backend/webgl/in-page.js');
  });
  return page;
}

/** Returns a function like `page.evaluate`. */
export function usePage() {
  let session;
  before(async () => {
    session = await openBrowser();
    await loadInPage(session.page);
  });
  after(() => session?.close());
  return (script, argument) => session.page.evaluate(script, argument);
}
