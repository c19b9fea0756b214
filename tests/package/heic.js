// A HEIC file for the user's program to read, and what must then have happened.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

const { file, stored } = JSON.parse(readFileSync(new URL('../images/file-cases.json', import.meta.url))).everywhere
  .HEIC;

export const HEIC_FILE = Buffer.from(file, 'base64');

/** Takes the result of `visit`. Some bundlers rename the files, so they are also counted. */
export function assertReadHeicOnDemand({ requests, laterRequests, seen }) {
  assert.deepEqual(seen, [...Buffer.from(stored, 'base64')]);
  assert.deepEqual(
    requests.filter((url) => /heic|libheif/.test(url)),
    [],
  );
  const added = new Set(laterRequests.filter((url) => url.startsWith('http') && !requests.includes(url)));
  const count = (ending) => [...added].filter((url) => new URL(url).pathname.endsWith(ending)).length;
  assert.deepEqual({ scripts: count('.js'), binaries: count('.wasm') }, { scripts: 2, binaries: 1 });
}
