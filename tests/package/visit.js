// Opens a page of the user's project with an empty cache, and waits for what its program reports.

const PATIENCE_MS = 180_000;

/**
 * Returns `{ outcome, requests, complaints }`: see ./project/src/program.js; the address of everything that the page
 * and its workers asked for; and their errors. `prepare(context)` may alter the answers. If an `image` file is given, the
 * program then reads it: `seen` has its bytes or the error's message, and `laterRequests` what was asked for meanwhile.
 */
export async function visit(browser, address, prepare, image) {
  const context = await browser.newContext();
  const [requests, complaints] = [[], []];
  try {
    context.on('request', (request) => requests.push(request.url()));
    context.on('weberror', (event) => complaints.push(event.error().message));
    context.on('console', (message) => {
      if (message.type() === 'error' && !message.location().url.endsWith('/favicon.ico'))
        complaints.push(message.text());
    });
    await prepare?.(context);
    const page = await context.newPage();
    await page.goto(address, { timeout: PATIENCE_MS });
    const outcome = await page
      .waitForFunction(() => globalThis.outcome, null, { timeout: PATIENCE_MS })
      .catch((cause) => Promise.reject(new Error(`The page reported nothing. ${complaints.join('\n')}`, { cause })));
    const visited = { outcome: await outcome.jsonValue(), requests: requests.splice(0), complaints };
    if (!image) return visited;
    const seen = await page.evaluate((bytes) => globalThis.see(bytes).catch(({ message }) => message), [...image]);
    return { ...visited, seen, laterRequests: requests };
  } finally {
    await context.close();
  }
}
