// A regression, tags and an image-to-image model go from files to right predictions on WebGL.
import { test } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { assertJobsDone } from './job-results.js';

test('three kinds of job need no settings on WebGL', async (t) => {
  const { page, close } = await openBrowser();
  t.after(close);
  const results = await page.evaluate(async () => {
    const { doJobs } = await import('/tests/support/jobs.js');
    return doJobs(await import('/dist/index.js'), await import('/dist/data.js'), 'webgl');
  });
  assertJobsDone(results, 'webgl');
});
