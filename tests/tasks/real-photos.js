// Parts of the fixtures' photo sets, small enough for a test.
import { fixturePath } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';

const { listPhotos } = await importPackage('data');

/** Up to `count` photos of one part, spread evenly over it, as a set without parts. */
export async function somePhotos(name, part, count) {
  const set = await listPhotos(fixturePath('data', name), { part });
  const step = Math.max(set.photos.length / count, 1);
  const chosen = Array.from(
    { length: Math.min(count, set.photos.length) },
    (_, at) => set.photos[Math.floor(at * step)],
  );
  return { ...set, photos: chosen.map((photo) => ({ ...photo, part: undefined })) };
}
