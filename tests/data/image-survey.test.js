// surveyImages tells what a source holds, and refuses none of it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { vocFiles } from '../tasks/scenes.js';
import { pngsOfGreys, folderOf } from './files.js';

const { surveyImages } = await importPackage('data');

test('images come with their folders, and other files by name', async () => {
  const images = await pngsOfGreys({ 'train/cats/old/images/1.png': 1, 'train/dogs/1.png': 2, 'test/1.png': 3 });
  const survey = await surveyImages(
    folderOf({ ...images, 'notes.txt': 'a', 'cut.zip': 'PK\x03\x04', 'desktop.ini': '' }),
  );
  assert.deepEqual(
    survey.images.map(({ label, subfolder, part }) => [label, subfolder, part]),
    [
      [undefined, undefined, 'test'],
      ['cats', 'old', 'train'],
      ['dogs', undefined, 'train'],
    ],
  );
  assert.deepEqual(Buffer.from(await (await survey.images[0].read()).arrayBuffer()), images['test/1.png']);
  assert.match(survey.others.join(), /^[^,]*notes\.txt$/);
  assert.match(survey.unreadable[0].error.message, /cut\.zip is a damaged/);
  assert.equal(survey.annotated, undefined);
});

test('annotations are read, or their fault is told', async () => {
  const files = await vocFiles(3);
  const { annotated, unreadable } = await surveyImages(folderOf({ ...files, 'photo1.xml': '<annotation><object>' }));
  assert.deepEqual([annotated.format, annotated.photos.length, unreadable.length], ['Pascal VOC', 2, 1]);
  const { annotationError, images } = await surveyImages(folderOf(files), { kinds: ['masks'] });
  assert.match(annotationError.message, /has boxes .* but masks are needed/);
  assert.equal(images.length, 3);
});
