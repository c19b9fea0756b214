// The page opens from its offline copy when the server fails or hangs, and asks the server again at the next visit.
import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { shows, visit } from './visitor.js';

const FAULTS = {
  'answers 502': (response) => response.writeHead(502).end('Bad gateway'),
  'never answers': () => undefined,
  'stops within its answer': (response) => response.writeHead(200, { 'Content-Type': 'text/html' }).write('<html>'),
};

test('the offline copy stands in for a server that fails', async (t) => {
  const { page, origin } = await visit(t, { webgl: 'none' });
  let fault;
  let asked = [];
  const gateway = createServer(async (request, response) => {
    asked.push(request.url);
    if (fault) return fault(response);
    const answer = await fetch(origin + request.url);
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(Buffer.from(await answer.arrayBuffer()));
  });
  await new Promise((resolve) => gateway.listen(0, '127.0.0.1', resolve));
  t.after(() => gateway.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${gateway.address().port}/some/site/#photo-tools`);
  await page.waitForFunction(() => navigator.serviceWorker.controller);

  for (const [name, respond] of Object.entries(FAULTS)) {
    await t.test(`the server ${name}`, async () => {
      [fault, asked] = [respond, []];
      await page.reload();
      await shows(page.locator('#credit'), 'U²-Net');
      assert.ok(asked.includes('/some/site/'));
      assert.ok(!asked.includes('/some/site/main.js'), 'the other files do not wait for it in their turn');
    });
  }

  fault = (response) => response.writeHead(200, { 'Content-Type': 'text/html' }).end('<h1>A newer page</h1>');
  await page.reload();
  await shows(page.getByRole('heading'), 'A newer page');
});
