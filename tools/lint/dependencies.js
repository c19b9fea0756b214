// Checks that C++ includes and TypeScript imports follow parts.js.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import ts from 'typescript';
import { ToolError } from '../setup/commands.js';
import { readJson, root } from '../setup/files.js';
import { PARTS, PLATFORM_PARTS, UPWARD_IMPORTS } from './parts.js';

const PLATFORM_HEADER = /^(emscripten\b|wasm_simd128\.h|(E?GL|GLES\d*|webgl)\/)/;
const PUBLIC_ENTRIES = Object.keys(readJson(join(root, 'package.json')).exports).map((path) =>
  posix.join('convlet', path),
);

/** Maps each part to all that it may use, itself included. */
export function reachOf(parts) {
  const reach = new Map();
  for (const [part, bases] of Object.entries(parts)) {
    const later = bases.find((base) => !reach.has(base));
    if (later) throw new ToolError(`${part} builds on ${later}, which does not stand above it in tools/lint/parts.js.`);
    reach.set(part, new Set([part, ...bases.flatMap((base) => [...reach.get(base)])]));
  }
  return reach;
}

const REACH = reachOf(PARTS);

function partOf(path) {
  const fits = (part) => (part.endsWith('*') ? `${posix.dirname(path)}/*` === part : path.startsWith(part));
  return Object.keys(PARTS)
    .filter(fits)
    .sort((a, b) => b.length - a.length)[0];
}

/** Each as `{ name, target }`. The target is a path from the root, and is missing for a library. */
function includesOf(path, text) {
  return [...text.matchAll(/^\s*#\s*include\s*[<"](.*?)([>"])/gm)].map(([, name, end]) => {
    const isBeside = end === '"' && (name.startsWith('.') || !name.includes('/'));
    const target = posix.join(isBeside ? posix.dirname(path) : 'src', name);
    return { name, target: isBeside || partOf(target) ? target : undefined };
  });
}

function importsOf(path, text) {
  return ts.preProcessFile(text, true, true).importedFiles.map(({ fileName: name }) => ({
    name,
    target: /^[./]/.test(name) ? posix.join(posix.dirname(path), name) : undefined,
  }));
}

/** What is wrong with the dependencies of one source file, as sentences. `path` starts at the root. */
export function objectionsTo(path, text) {
  const part = partOf(path);
  if (!part) return [`${path} belongs to no part.`];
  const isCpp = /\.(cpp|h)$/.test(path);
  return (isCpp ? includesOf : importsOf)(path, text).flatMap(({ name, target }) => {
    if (target && target !== UPWARD_IMPORTS[path] && !REACH.get(part).has(partOf(target)))
      return `${path} uses ${target}, which ${part} does not build on.`;
    if (isCpp && PLATFORM_HEADER.test(name) && !PLATFORM_PARTS.includes(part)) {
      return `${path} includes ${name}, which only ${PLATFORM_PARTS.join(', ')} may.`;
    }
    if (/^convlet(\/|$)/.test(name) && !(part.startsWith('web/') && PUBLIC_ENTRIES.includes(name))) {
      return `${path} imports ${name}. Only the page imports the package by name, as ${PUBLIC_ENTRIES.join(', ')}.`;
    }
    return [];
  });
}

export function checkDependencies(files) {
  const objections = files
    .filter((path) => /^(src|web)\//.test(path))
    .flatMap((path) => objectionsTo(path, readFileSync(join(root, path), 'utf8')));
  if (objections.length > 0) throw new ToolError([...objections, 'See tools/lint/parts.js.'].join('\n'));
}
