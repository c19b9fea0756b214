// Run by CMake: `embed-shaders.js FOLDER OUTPUT` writes the C++ source that holds every shader under FOLDER.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles } from '../setup/files.js';
import { shaderTable } from './shader-text.js';

const [folder, output] = process.argv.slice(2);
const shaders = listFiles(folder, /\.glsl$/).map((path) => [path, readFileSync(join(folder, path), 'utf8')]);
writeFileSync(output, shaderTable(shaders));
