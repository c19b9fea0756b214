// What the package tells programmers never reaches the page, and the cause of a failure always does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { asFiles, photo } from '../data/annotated.js';
import { importPackage } from '../support/package.js';
import { packageMessages } from './package-messages.js';
import { importFromPage } from './page-module.js';

const { messageOf } = await importFromPage('state/notices.ts');

const JARGON = /`|[{}]|\b[a-z]+[A-Z]\w*|\boptions?\b|\b(CORS|COOP|npm|wasm)\b|\dArray\b/;
/** Names of formats and of files' own fields, which only look like code. */
const NO_JARGON = /"[^"]*"|\b(sRGB|imageData)\b/g;

/** These folders check the arguments of calls, so most of their causes are mistakes that only a program can make. */
const CHECKS_ARGUMENTS = /^js\/(checks|calls(?!\/hints)|samples|model|live|quantize|progressive|sequential)\b/;
/** These name the fields and attributes of model files, many of which are in camel case. */
const READS_MODELS = /^js\/(operators|tfjs|tflite|translation)\//;
const NEVER_SHOWN = [
  // Programs in other languages.
  /^#version|addEventListener/,
  // A wrong value for an option that the page sets itself.
  /^The `\w+` option (is|names) /,
  /^data that is no Uint8Array$/,
  // A part of a sentence. The browser's tests see the whole.
  /^, the server's CORS headers$/,
];

test("no message in the package's source keeps its advice to programmers", () => {
  const messages = packageMessages(/^(?!js\/cli\/|js\/tasks\/labels\/|probe\/).*\.(ts|cpp|h)$/);
  const isJargon = ({ file, text }) =>
    (CHECKS_ARGUMENTS.test(file) ? /` option/ : READS_MODELS.test(file) ? /`/ : JARGON).test(
      text.replace(NO_JARGON, ''),
    );
  const forProgrammers = messages.filter(({ text }) => !NEVER_SHOWN.some((kind) => kind.test(text))).filter(isJargon);
  for (const word of ['onUnreadable', '`encoding`', 'clipNorm', 'CORS', 'setTrainable', 'fineTune']) {
    assert.ok(
      forProgrammers.some(({ text }) => text.includes(word)),
      `the search finds ${word}`,
    );
  }
  const shown = forProgrammers.map(({ file, text }) => ({ file, text: messageOf(text) }));
  assert.deepEqual(shown.filter(isJargon), [], 'Reword these, or add them to web/state/plain-words.ts.');
});

async function assertShows(failing, expected) {
  const error = await failing.then(
    () => assert.fail('It did not fail.'),
    (thrown) => thrown,
  );
  assert.match(error.message.replace(NO_JARGON, ''), JARGON);
  assert.match(messageOf(error), expected);
}

test('real failures keep their cause and all the names in it, and advise what the page can do', async () => {
  const { readData } = await importPackage('data');
  const { trainClassifier } = await importPackage('tasks');
  const image = await photo();
  await assertShows(
    readData(asFiles({ 'myCats/a.jpg': image, 'myCats/useThis.jpg': 'text', 'dogs/a.jpg': image })),
    /^An image cannot be used\. Mend or remove what is listed\.\n {2}myCats\/useThis\.jpg: [^`]+$/,
  );
  await assertShows(
    readData(asFiles({ 'a.csv': Buffer.from('label,x\nK\xe4fer,1\nb,2\n', 'latin1') })),
    /^a\.csv.* is not in UTF-8\. Save the file as UTF-8\.$/,
  );
  await assertShows(
    readData(asFiles({ 'a.csv': 'label,x\nbigCat,1\nbigcat,2\ndog,3\n' }), { shape: [1] }),
    /"bigCat".* differ only in case or punctuation\. Spell them alike/,
  );
  await assertShows(trainClassifier(asFiles({ 'a/1.jpg': image, 'b/1.jpg': 'text' })), /b\/1\.jpg[^`]+$/);
});

test('training that diverges names the learning rate alone', async (t) => {
  const { sequential } = await importPackage();
  const model = await sequential(
    { input: [1], layers: [{ type: 'dense', units: 1 }] },
    { backend: 'wasm', threads: 1 },
  );
  t.after(() => model.dispose());
  const column = (...values) => ({ data: Float32Array.from(values), shape: [values.length, 1] });
  const options = { loss: 'mse', epochs: 50, optimizer: { type: 'sgd', learningRate: 1e6 } };
  await assertShows(
    model.fit({ inputs: column(1, 2), targets: column(0.5, -0.5) }, options),
    /^Training diverged: .* probably too high: lower it[^']*\. The model keeps its last good weights/,
  );
});

test("the page's own messages, and the user's names, pass unchanged", () => {
  for (const message of [
    'The class "Odd. Set the `x` option" has no samples. Add some, or delete the class.',
    'Add a photo to “myCats”.',
    'holidayPhotos is damaged. Choose batchSize.zip or wasm/a.png again.',
    'Layer 3 (conv2d): It leaves nothing. Use the Files tab.',
    'A name with \uE0000\uE000 in it.',
  ]) {
    assert.equal(messageOf(new Error(message)), message);
  }
});
