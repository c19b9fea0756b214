// node tools/make-teachable-cases.js FOLDER: stores what Teachable Machine's own library says of the fixtures' photos, in
// Chromium. FOLDER is the unpacked npm package @teachablemachine/image.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { openBrowser } from '../tests/support/browser.js';
import { readJson, root } from './setup/files.js';
import { ensureNodeModules } from './setup/node-modules.js';

const library = resolve(process.argv[2]);
const peers = join(root, 'tools/bench/peers');
ensureNodeModules(peers);

const mounts = { '/library/': library, '/tfjs/': join(peers, 'node_modules/@tensorflow/tfjs') };
const { page, close } = await openBrowser({ mounts, webgl: 'none' });
try {
  for (const url of ['/tfjs/dist/tf.min.js', '/library/dist/teachablemachine-image.min.js'])
    await page.addScriptTag({ url });
  const photos = await page.evaluate(async () => {
    await globalThis.tf.setBackend('cpu');
    const folder = '/fixtures/models/teachable_image';
    const model = await globalThis.tmImage.load(`${folder}/model.json`, `${folder}/metadata.json`);
    const answers = {};
    for (const name of ['astronaut.png', 'chelsea.png', 'coffee.png']) {
      const image = Object.assign(new Image(), { src: `/fixtures/photos/${name}` });
      await image.decode();
      answers[name] = await model.predict(image);
    }
    return answers;
  });
  const { version } = readJson(join(library, 'package.json'));
  writeFileSync(join(root, 'tests/tfjs/teachable-cases.json'), `${JSON.stringify({ version, photos })}\n`);
} finally {
  await close();
}
