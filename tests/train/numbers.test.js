// The numerical edge cases on wasm.
import { test } from 'node:test';
import { sequential } from '../support/disposal.js';
import { numberCases } from './numbers.js';

for (const [name, check] of Object.entries(numberCases)) test(name, () => check(sequential));
