// The named backbones that tests read, in the cache where the tasks look for them. This runs before anything is built,
// so it repeats the pins of src/js/tasks/backbones/table.ts, and a test holds the two together.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ToolError } from './commands.js';

const ATTEMPTS = 4;
const ATTEMPT_MS = 300_000;

const { CONVLET_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
const folder = CONVLET_CACHE || join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), '.cache'), 'convlet', 'models');

const pin = (repository, revision, sha256) => ({
  url: `https://huggingface.co/${repository}/resolve/${revision}/model.safetensors`,
  sha256,
  path: resolve(folder, `${sha256.slice(0, 12)}-model.safetensors`),
});

export const BACKBONE_FILES = {
  'mobilenet-v3': pin(
    'timm/mobilenetv3_large_100.ra_in1k',
    '96f46a1c52932f27492dff66c72378eb99b443a7',
    'f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85',
  ),
  'dinov2-small': pin(
    'facebook/dinov2-small',
    'ed25f3a31f01632728cabb09d1542f84ab7b0056',
    'ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1',
  ),
};

const hashOf = (bytes) => createHash('sha256').update(bytes).digest('hex');

async function download({ url, sha256 }) {
  const response = await fetch(url, { signal: AbortSignal.timeout(ATTEMPT_MS) });
  if (!response.ok) throw new Error(`the server answered with status ${response.status}`);
  const bytes = Buffer.from(await response.arrayBuffer());
  if (hashOf(bytes) !== sha256) throw new Error('it is not the pinned file');
  return bytes;
}

/** Downloads the file unless it is there and whole. The pause doubles after each failure. */
export async function ensurePinnedFile(file, pauseMs = 2000) {
  if (existsSync(file.path) && hashOf(readFileSync(file.path)) === file.sha256) return;
  let bytes;
  for (let attempt = 1; !bytes; attempt++) {
    bytes = await download(file).catch((error) => {
      if (attempt < ATTEMPTS) return sleep(pauseMs * 2 ** (attempt - 1));
      throw new ToolError(`Cannot fetch ${file.url}: ${error.message}. Get it otherwise, and save it as ${file.path}`);
    });
  }
  const partial = `${file.path}.${process.pid}.partial`;
  mkdirSync(dirname(file.path), { recursive: true });
  writeFileSync(partial, bytes);
  renameSync(partial, file.path);
}
