// The command line's checkpoint record, the page's project file and the live view's messages, damaged.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { readRecord, recordAsMetadata } from '../../build/js/cli/training/record.js';
import { runOptions, startOptions } from '../../build/js/cli/training/settings.js';
import { parseViewerMessage } from '../../build/js/cli/watch/viewer-messages.js';
import { packFrame } from '../../build/js/live/remote/pack.js';
import { fromPacket, toPacket, unpackFrame } from '../../build/js/live/remote/packet.js';
import { root } from '../../tools/setup/files.js';
import { readModel } from '../formats/onnx-file.js';
import { importFromPage } from '../web/page-module.js';
import { alteredBytes, alteredJson } from './alterations.js';
import { fuzz } from './effort.js';
import { unlessRefused } from './refusal.js';

const stored = (path) => readFileSync(join(root, 'tests', path));

const record = JSON.parse(readModel(stored('cli/checkpoint-v1.onnx')).metadata['convlet-train']);
const fuller = {
  ...record,
  data: ['https://data.invalid/set.zip', '../set'],
  settings: { ...record.settings, validation: ['held'], schedule: 'step', shift: 0.1, patience: 2, shape: [4, 4, 1] },
};

// Reading a record opens none of its paths.
fuzz(
  'an altered checkpoint record can be resumed and written again, or is refused',
  alteredJson(record, fuller),
  async (text) => {
    const read = await unlessRefused(() => readRecord({ metadata: { 'convlet-train': text } }, 'run.onnx'));
    if (!read) return false;
    for (const path of [...read.data, ...(read.settings.validation ?? [])]) assert.equal(typeof path, 'string');
    assert.equal(startOptions(read.settings).optimizer.type, read.settings.optimizer);
    assert.equal(runOptions(read.settings).batchSize, read.settings.batchSize);
    assert.deepEqual(readRecord({ metadata: recordAsMetadata(read, 'run.onnx') }, 'run.onnx').start, read.start);
  },
);

test('a checkpoint record whose paths are no paths is damaged', () => {
  for (const data of [[['https://data.invalid/']], ['https://']]) {
    const metadata = { 'convlet-train': JSON.stringify({ ...record, data }) };
    assert.throws(() => readRecord({ metadata }, 'run.onnx'), {
      code: 'INVALID_MODEL',
      message: /data\[0\] must be a path/,
    });
  }
});

const { readProjectFile, writeProjectFile } = await importFromPage('project/file.ts');
const { filesOf, mapFiles } = await importFromPage('project/manifest.ts');

/** The page's errors are plain ones that name the file. */
const openProject = (...parts) =>
  readProjectFile(new File(parts, 'mine.convlet')).catch((error) => {
    assert.match(error.message, /^mine\.convlet (is|has) /);
  });

const bytesOf = async (blob) => Buffer.from(await blob.arrayBuffer());
const blobsOf = (project) => Promise.all(filesOf(project).map(bytesOf));

const projectFile = stored('web/stored/shapes-v1.convlet');
const project = await openProject(projectFile);
const blobs = await blobsOf(project);

fuzz('an altered project file never gives other samples or weights', alteredBytes(projectFile), async (bytes) => {
  const read = await openProject(bytes);
  if (read) assert.deepEqual(await blobsOf(read), blobs);
});

test('a project file whose sizes are no counts of bytes is refused', async () => {
  for (const parts of ['[[0.5,0]]', '[[-1,0]]', '[[null,0]]', '[]', '[2]', 'null']) {
    const file = new File([`convlet-project 1 ${parts}\n{}`], 'mine.convlet');
    await assert.rejects(readProjectFile(file), /table of contents cannot be read/);
  }
});

/** FNV-1a, as docs/page.md says. */
const checksumOf = (bytes) => bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0;
const entryOf = (bytes) => [bytes.length, checksumOf(bytes)];
const openParts = (version, text, files) =>
  openProject(
    `convlet-project ${version} ${JSON.stringify([Buffer.from(text), ...files].map(entryOf))}\n`,
    text,
    ...files,
  );
const openWithManifest = (text) => openParts(2, text, blobs);

function manifestOf(whole) {
  let place = 0;
  return JSON.stringify(mapFiles(whole, () => place++));
}
const manifest = manifestOf(project);

test('a project that nests too deep to be stored is refused', async () => {
  const withNote = (depth) => manifest.replace('{', `{"note":${'['.repeat(depth)}${']'.repeat(depth)},`);
  assert.equal((await openWithManifest(withNote(2))).name, project.name);
  assert.equal(await openWithManifest(withNote(20_000)), undefined);
});

test('a project with a setting too large to be exported is refused', async () => {
  assert.equal(await openWithManifest(manifest.replace(/"threshold":[^,}]+/, '"threshold":1e999')), undefined);
});

test('a project that the page could not draw is refused', async () => {
  for (const [sound, wrong] of [
    [/"loss":[^,}]+/, '"loss":"low"'],
    ['"shape":[28,28,1]', '"shape":[14,28,1,2]'],
  ]) {
    assert.equal(await openWithManifest(manifest.replace(sound, wrong)), undefined, wrong);
  }
});

const firstLineEnd = projectFile.indexOf('\n') + 1;
const [[firstPartBytes]] = JSON.parse(/\[.*/.exec(projectFile.subarray(0, firstLineEnd).toString())[0]);
const sources = [['version 1', 1, projectFile.subarray(firstLineEnd, firstLineEnd + firstPartBytes).toString(), blobs]];
for (const kind of ['photos', 'objects', 'regions']) {
  const sample = await openProject(stored(`web/stored/${kind}-v2.convlet`));
  sources.push([kind, 2, manifestOf(sample), await blobsOf(sample)]);
}
for (const [name, version, sound, files] of sources) {
  fuzz(
    `a project of ${name} with an altered manifest can be exported again, or is refused`,
    alteredJson(JSON.parse(sound)),
    async (text) => {
      const read = await openParts(version, text, files);
      if (read) assert.deepEqual((await openProject(await writeProjectFile(read))).classes, read.classes);
      return Boolean(read);
    },
    { runs: 40 },
  );
}

const picture = (side) => ({ width: side, height: side, data: new Uint8Array(4 * side * side).fill(side) });
const frames = await Promise.all(
  [true, false].map(async (isDeflated) => ({
    ...{ type: 'frame', id: 1, metrics: [], input: 0, skipped: 0, startedAt: 1, madeAt: 2, sentAt: 3 },
    payload: await packFrame({ caption: {}, pictures: [picture(2), picture(3)] }, 1, () => isDeflated),
  })),
);
const packets = [...frames, { type: 'metrics', metrics: [] }, { type: 'pong', viewerTime: 1, senderTime: 2 }].map(
  toPacket,
);

function withAlteredHeader(packet) {
  const end = 4 + Buffer.from(packet).readUInt32BE();
  return alteredJson(JSON.parse(Buffer.from(packet.subarray(4, end)))).map((text) => {
    const altered = Buffer.concat([Buffer.alloc(4), Buffer.from(text), packet.subarray(end)]);
    altered.writeUInt32BE(Buffer.byteLength(text));
    return altered;
  });
}

fuzz(
  'an altered live packet gives whole pictures, or is refused',
  fc.oneof(alteredBytes(...packets), ...packets.map(withAlteredHeader)),
  async (packet) => {
    const message = await unlessRefused(() => fromPacket(packet));
    if (!message) return false;
    assert.match(message.type, /^(frame|metrics|pong)$/);
    const frame = message.type === 'frame' ? await unlessRefused(() => unpackFrame(message.payload)) : undefined;
    for (const { width, height, data } of frame?.pictures ?? []) assert.equal(data.length, 4 * width * height);
  },
);

test('a packet that is empty, has no header or lacks pixels is damaged', async () => {
  const damaged = { code: 'INVALID_DATA', message: /packet.*damaged/ };
  for (const packet of [new Uint8Array(), Buffer.from('\0\0\0\x04null')])
    assert.throws(() => fromPacket(packet), damaged);
  for (const packet of packets.slice(0, frames.length)) {
    await assert.rejects(unpackFrame(fromPacket(packet.subarray(0, -8)).payload), damaged);
  }
});

const pacing = { maxFps: 30, maxBufferedFrames: 2 };

fuzz(
  "a viewer's altered message passes as it is, or not at all",
  alteredJson(
    { type: 'hello', pacing, metricsSeen: 0 },
    { type: 'pacing', pacing },
    { type: 'shown', frame: 1, bytesPerSecond: 1e6 },
    { type: 'input', id: 1, input: { type: 'sample', index: 3 } },
    { type: 'input', id: 1, input: { type: 'pixels', width: 1, height: 1, rgba: 'AAAAAA==' } },
    { type: 'ping', viewerTime: 5 },
  ),
  (text) => {
    const message = parseViewerMessage(text);
    if (message) assert.deepEqual(message, JSON.parse(text));
    return Boolean(message);
  },
);
