// node tools/operator-page.js: runs ONNX's node tests on dist/, and writes the results into docs/operators.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { nodeTests, PAGE, runNodeTests, withResults } from '../tests/formats/conformance.js';
import { importPackage } from '../tests/support/package.js';
import { main } from './setup/commands.js';
import { ensurePython } from './setup/python.js';

await main(async () => {
  const { load, sequential } = await importPackage();
  // While one model lives, the engine is not started anew for each.
  const keeper = await sequential({ input: [1], layers: [{ type: 'dense', units: 1 }] });
  const { version, cases } = nodeTests(await ensurePython());
  writeFileSync(PAGE, withResults(readFileSync(PAGE, 'utf8'), version, await runNodeTests(load, cases)));
  await keeper.dispose();
});
