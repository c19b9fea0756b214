// The page's Python snippet predicts what the page and the JavaScript snippet do.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ensurePython } from '../../tools/setup/python.js';
import { assertClose } from '../support/numbers.js';
import { scene } from '../tasks/scenes.js';
import { DOUBTFUL_DRAWING, runSnippet, showsBar, showToBoth } from './snippets.js';
import { importSampleProject, visit } from './visitor.js';

const python = await ensurePython();

test("the Python snippet gives the page's prediction, for drawings and for photos", async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  const images = { 'shapes-v1.convlet': DOUBTFUL_DRAWING, 'photos-v2.convlet': (await scene(99, [0, 1])).image };
  for (const [name, image] of Object.entries(images)) {
    await importSampleProject(page, name);
    await showToBoth(page, image);
    const [[fromPython], [fromJavaScript]] = [await runSnippet(page, { python }), await runSnippet(page)];
    assert.ok(fromPython[1] < 0.99, `${fromPython} is too sure to show a wrong preprocessing`);
    await showsBar(page, 0, fromPython);
    assertClose([Number(fromPython[1])], [Number(fromJavaScript[1])], 1e-4);
  }
});
