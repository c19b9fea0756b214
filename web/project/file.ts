// The project file: a line of text, then the manifest, the pixels and the checkpoint. docs/page.md has the format.
import { messageOf } from '../state/notices.js';
import { assemble, manifestOf, type Manifest } from './manifest.js';
import { newId, withoutDeleted, type Project } from './project.js';

const MAGIC = 'convlet-project';
const VERSION = 1;
const CHUNK_BYTES = 2 ** 20;
const LONGEST_FIRST_LINE = 2 ** 22;

type Part = [bytes: number, checksum: number];

/** 32-bit FNV-1a. It reads in chunks, to keep the page responsive, and also hands each chunk to `keep`. */
async function checksumOf(blob: Blob, keep?: (chunk: Blob) => void): Promise<number> {
  let hash = 0x811c9dc5 | 0;
  for (let start = 0; start < blob.size; start += CHUNK_BYTES) {
    const bytes = new Uint8Array(await blob.slice(start, start + CHUNK_BYTES).arrayBuffer());
    for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
    keep?.(new Blob([bytes]));
  }
  return hash >>> 0;
}

export async function writeProjectFile(whole: Project): Promise<Blob> {
  const project = withoutDeleted(whole);
  const blobs = [new Blob([JSON.stringify(manifestOf(project))]), ...project.batches.map(({ pixels }) => pixels)];
  if (project.checkpoint) blobs.push(project.checkpoint.model);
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

export async function readProjectFile(file: File): Promise<Project> {
  const opening = await file.slice(0, LONGEST_FIRST_LINE).text();
  const line = new RegExp(`^${MAGIC} (\\d+) (.*)\\n?`).exec(opening);
  if (!line) throw new Error(`${file.name} is not a Convlet project. Choose a file that "Export project" made.`);
  if (Number(line[1]) !== VERSION) {
    throw new Error(`${file.name} has format version ${line[1]}, and this page reads ${VERSION}. Use a newer page.`);
  }
  try {
    const [text, ...blobs] = await readParts(file, line[0].length, parseParts(line[2]));
    const manifest = JSON.parse(await text.text()) as Manifest;
    const project = assemble(manifest, blobs, blobs[manifest?.batches?.length]);
    // The store keys pixels by batch id, so an id from a file could clash with another project's.
    return { ...project, batches: project.batches.map((batch) => ({ ...batch, id: newId() })) };
  } catch (cause) {
    const reason = cause instanceof SyntaxError ? 'its table of contents cannot be read' : messageOf(cause);
    throw new Error(`${file.name} is damaged: ${reason}. Your open project is unchanged.`, { cause });
  }
}
