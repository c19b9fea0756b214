// What a visitor does on the stage of the Annotate panel. Points are in the photo's pixels.
import { downloadFrom } from './visitor.js';
import { importPackage } from '../support/package.js';

const { listPhotos } = await importPackage('data');

export const stage = (page) => page.getByRole('application', { name: /^Photo to annotate/ });
export const marks = (page) => page.locator('#marks');
export const photoState = (page) => page.locator('#photo-state');

/** Gives a function from the photo's pixels to the window's. */
export async function locate(page, photoWidth = 128) {
  await stage(page).evaluate((element) => element.scrollIntoView({ block: 'center' }));
  const { x, y, width } = await page.locator('.sheet').boundingBox();
  return ([across, down]) => ({ x: x + (across * width) / photoWidth, y: y + (down * width) / photoWidth });
}

export async function drag(page, points, photoWidth) {
  const place = await locate(page, photoWidth);
  for (const [at, { x, y }] of points.map(place).entries()) {
    await page.mouse.move(x, y);
    if (at === 0) await page.mouse.down();
  }
  await page.mouse.up();
}

/** Each of `moments` has a point for each finger. */
export async function touch(page, moments) {
  const [place, session] = [await locate(page), await page.context().newCDPSession(page)];
  for (const [at, points] of moments.entries()) {
    const touchPoints = points.map((point, id) => ({ ...place(point), id }));
    await session.send('Input.dispatchTouchEvent', { type: at === 0 ? 'touchStart' : 'touchMove', touchPoints });
  }
  await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
}

export async function press(page, ...keys) {
  await stage(page).focus();
  for (const key of keys) await page.keyboard.press(key);
}

/** The exported zip's training part as the package reads it, with its photos in the order of their names. */
export async function exported(page, format, kind) {
  const set = await listPhotos(await downloadFrom(page, `Export ${format}`), { kinds: [kind], part: 'train' });
  const nameOf = ({ name }) => name.split('/').at(-1);
  return { ...set, photos: set.photos.sort((a, b) => nameOf(a).localeCompare(nameOf(b))) };
}
