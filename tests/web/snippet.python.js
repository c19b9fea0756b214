// The page's Python snippet predicts what the page and the JavaScript snippet do.
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { ensurePython } from '../../tools/setup/python.js';
import { assertClose } from '../support/numbers.js';
import { exportAndPredict, runJavaScript } from './snippets.js';
import { scratch } from './visitor.js';

const python = await ensurePython();

test("the Python snippet gives the page's prediction", async (t) => {
  const { snippets, assertAgrees } = await exportAndPredict(t);
  const printed = execFileSync(python, ['-c', snippets.Python], { cwd: scratch, encoding: 'utf8' });
  await assertAgrees(printed);
  const [fromPython, fromJavaScript] = [printed, runJavaScript(snippets.JavaScript)].map((text) =>
    Number(text.split(' ')[1]),
  );
  assertClose([fromPython], [fromJavaScript], 1e-4);
});
