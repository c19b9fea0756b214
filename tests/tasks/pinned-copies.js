// Copies of the named models, made of the fixtures, so that no test downloads one.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fixturePath } from '../support/fixtures.js';
import { temporaryFolder } from '../support/temporary-folder.js';

const FIXTURES = {
  u2netp: 'u2netp_fp16',
  'espcn-x3': 'super_resolution_10',
  'srvgg-x2': 'srvgg_compact_x2',
  'yolox-nano': 'yolox_nano',
  ultraface: 'ultraface_rfb_320',
  squeezenet: 'squeezenet1_1_fp16',
};

/** The path of a file with the bytes that the name is pinned to. */
export function pinnedCopy(name) {
  const fixture = fixturePath('models', FIXTURES[name], 'model.onnx');
  if (name !== 'espcn-x3') return fixture;
  // The fixture is an earlier revision, which differs in one byte: its producer is PyTorch "1.2".
  const [bytes, path] = [readFileSync(fixture), join(temporaryFolder(), 'super-resolution-10.onnx')];
  bytes.write('1.1', bytes.indexOf('1.2'));
  writeFileSync(path, bytes);
  return path;
}
