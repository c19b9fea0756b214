// The photo jobs. `data` and `unseen` are folders of the fixtures, and `figure` is a key of what `evaluate` gives.
import { fixturePath } from '../../../tests/support/fixtures.js';

const flowers = { call: 'trainClassifier', data: 'flowers/train', unseen: 'flowers/val', figure: 'accuracy' };

export const JOBS = {
  flowers,
  'flowers-dinov2': { ...flowers, backbone: 'dinov2-small' },
  bccd: {
    call: 'trainDetector',
    data: 'bccd',
    figure: 'map50',
    backbone: fixturePath('models/yolox_nano/model.onnx'),
  },
  weeds: { call: 'trainSegmenter', data: 'weeds', figure: 'meanIou' },
};
