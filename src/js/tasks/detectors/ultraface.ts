// UltraFace. One output has the scores of background and face, the other the corners from 0 to 1.
import { type Candidate, type Decoder, type Family, inPixels, isProbability } from './family.js';

/** A box may pass the image's edge, but not by this many images. */
const FARTHEST_CORNER = 4;

const decoder: Decoder = {
  classes: 1,
  labels: ['face'],
  // An export without its last steps has the same shapes, and gives offsets from its anchors.
  isPlausible: ([scores, { data }]) =>
    scores.data.every(isProbability) &&
    data.every((corner, at) => Math.abs(corner) < FARTHEST_CORNER && (at % 4 < 2 || corner >= data[at - 2])),
  decode([scores, { data }], [height, width], threshold) {
    const found: Candidate[] = [];
    for (let anchor = 0; anchor < scores.shape[1]; anchor++) {
      const [score, at] = [scores.data[anchor * 2 + 1], anchor * 4];
      if (score < threshold) continue;
      found.push({ index: 0, score, corners: inPixels(data.subarray(at, at + 4), [width, height]) });
    }
    return found;
  },
};

export const ultraFace: Family = {
  summary: 'UltraFace',
  preprocessing: () => ({ scale: 1, mean: 127, std: 128 }),
  size: [240, 320],
  imageFit: 'stretch',
  threshold: 0.7,
  maxOverlap: 0.3,
  decoderFor: ({ shapes }) =>
    shapes.map((shape) => shape.slice(2).join()).join(' ') === '2 4' && shapes[0][1] === shapes[1][1]
      ? decoder
      : undefined,
};
