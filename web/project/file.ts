// The project file: a line of text, then the manifest, and the files that it refers to. docs/page.md has the format.
import { messageOf } from '../state/notices.js';
import { withoutDeleted } from './deleted.js';
import { hashOf } from './hash.js';
import { assemble, checkManifest, mapFiles, VERSION } from './manifest.js';
import type { Project } from './project.js';
import { finishMigration, type Version1, withReferences } from './version-1.js';

const MAGIC = 'convlet-project';
const CHUNK_BYTES = 2 ** 20;
const LONGEST_FIRST_LINE = 2 ** 23;

type Part = [bytes: number, checksum: number];

/** It reads in chunks, to keep the page responsive, and also hands each chunk to `keep`. */
async function checksumOf(blob: Blob, keep?: (chunk: Blob) => void): Promise<number> {
  let hash = hashOf(new Uint8Array());
  for (let start = 0; start < blob.size; start += CHUNK_BYTES) {
    const bytes = new Uint8Array(await blob.slice(start, start + CHUNK_BYTES).arrayBuffer());
    hash = hashOf(bytes, hash);
    keep?.(new Blob([bytes]));
  }
  return hash;
}

export async function writeProjectFile(project: Project): Promise<Blob> {
  const files: Blob[] = [];
  const manifest = mapFiles(withoutDeleted(project, true), (file) => files.push(file) - 1);
  const blobs = [new Blob([JSON.stringify(manifest)]), ...files];
  const parts: Part[] = [];
  for (const blob of blobs) parts.push([blob.size, await checksumOf(blob)]);
  return new Blob([`${MAGIC} ${VERSION} ${JSON.stringify(parts)}\n`, ...blobs]);
}

const isPart = (part: unknown): part is Part => Array.isArray(part) && Number.isInteger(part[0]) && part[0] >= 0;

/** The first part is the manifest. */
function parseParts(text: string): Part[] {
  const parts: unknown = JSON.parse(text);
  if (Array.isArray(parts) && parts.length > 0 && parts.every(isPart)) return parts;
  throw new SyntaxError('This is no list of sizes and checksums.');
}

/** Copies them, since a slice of a File cannot be read once the file has changed. */
async function readParts(file: Blob, start: number, parts: Part[]): Promise<Blob[]> {
  const blobs: Blob[] = [];
  for (const [bytes, checksum] of parts) {
    if (start + bytes > file.size) throw new Error('it is cut short');
    const chunks: Blob[] = [];
    const found = await checksumOf(file.slice(start, (start += bytes)), (chunk) => chunks.push(chunk));
    if (found !== checksum) throw new Error('a checksum does not match');
    blobs.push(new Blob(chunks));
  }
  return blobs;
}

async function toProject(version: number, json: unknown, files: Blob[]): Promise<Project> {
  const last = files.length - 1;
  const manifest = version === 1 ? withReferences(json as Version1, (_, at) => at, last) : (json as Project<number>);
  checkManifest(manifest);
  const project = assemble(manifest, (place) => (Number.isInteger(place) ? files[place] : undefined));
  return version === 1 ? finishMigration(project) : project;
}

export const isProjectFile = async (file: File): Promise<boolean> =>
  /\.convlet$/i.test(file.name) || (await file.slice(0, MAGIC.length).text()) === MAGIC;

export async function readProjectFile(file: File): Promise<Project> {
  const opening = await file.slice(0, LONGEST_FIRST_LINE).text();
  const line = new RegExp(`^${MAGIC} (\\d+) (.*)\\n?`).exec(opening);
  if (!line) throw new Error(`${file.name} is not a Convlet project. Choose a file that "Export project" made.`);
  const version = Number(line[1]);
  if (version < 1 || version > VERSION) {
    throw new Error(
      `${file.name} has format version ${version}, and this page reads up to ${VERSION}. Use a newer page.`,
    );
  }
  try {
    const [text, ...files] = await readParts(file, line[0].length, parseParts(line[2]));
    return await toProject(version, JSON.parse(await text.text()), files);
  } catch (cause) {
    const reason = cause instanceof SyntaxError ? 'its table of contents cannot be read' : messageOf(cause);
    throw new Error(`${file.name} is damaged: ${reason}. Your open project is unchanged.`, { cause });
  }
}
