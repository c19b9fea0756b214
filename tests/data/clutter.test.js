// What systems, cameras and editors leave among photos changes nothing.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { listImageFiles } from '../../build/js/data/image-paths.js';
import { importPackage } from '../support/package.js';
import { folderOf, plain, plainPng } from './files.js';

const { readData } = await importPackage('data');

const [dark, light, thumbnail] = await Promise.all([plainPng(10), plainPng(200), plainPng(99, 2, 2)]);
const photos = { 'cats/IMG_1.png': dark, 'dogs/IMG_2.png': light };
const EXPECTED = {
  bytes: [...Array(16).fill(10), ...Array(16).fill(200)],
  shape: [2, 4, 4, 1],
  targets: [0, 1],
  labels: ['cats', 'dogs'],
};

const CLUTTER = [
  ...['IMG_1.AAE', 'IMG_O1.aae', 'IMG_1.MOV', 'IMG_1.CR2', 'IMG_1.png.xmp', 'IMG_1.png.pp3', 'MVI_3.THM'],
  ...['IMG_1.png:Zone.Identifier', 'IMG_1.png\uf03aZone.Identifier', 'IMG_1.png:com.dropbox.attrs', 'IMG_1.png~'],
  ...['desktop.ini', 'Thumbs.db', 'Thumbs.db:encryptable', 'ehthumbs.db', 'Picasa.ini', 'More - Shortcut.lnk'],
  ...['.DS_Store', '._IMG_1.png', '.picasa.ini', '.trashed-1-IMG_9.png', 'Icon\r'],
  ...['@eaDir/IMG_1.png/SYNOPHOTO_THUMB_M.png', '#recycle/1.png', '.thumbnails/1.png', 'lost+found/1.png'],
];
// Each holds an image, so that one that is not ignored becomes a sample, a class or an error.
const clutterIn = (folder) => Object.fromEntries(CLUTTER.map((name) => [folder + name, thumbnail]));

test('clutter is ignored in a folder, a zip and a list of files', async () => {
  const files = { ...photos, ...clutterIn('cats/'), 'System Volume Information/1.png': thumbnail };
  const list = Object.entries(files).map(([path, bytes]) => new File([bytes], path));
  for (const source of [folderOf(files), zipSync(files), list]) {
    assert.deepEqual(plain(await readData(source)), EXPECTED);
  }
});

test('the images of a folder are listed in order, by name or by content, without clutter', async () => {
  const names = ['2.heic', '10.JFIF', 'a/b/c.HEIF', 'a/d.jpe', 'a/e.svg', 'no-extension', 'z.png', 'z/IMG_1.png'];
  const images = Object.fromEntries(names.map((name) => [name, dark]));
  const folder = folderOf({ ...images, ...clutterIn('z/'), 'notes.txt': 'Notes', 'table.csv': '1,2' });
  assert.deepEqual(
    await listImageFiles(folder),
    ['2.heic', '10.JFIF', 'a/b/c.HEIF', 'a/d.jpe', 'a/e.svg', 'no-extension', 'z/IMG_1.png', 'z.png'].map((name) =>
      join(folder, name),
    ),
  );
});
