import { testUnderNode } from './under-node.js';

testUnderNode({
  every: { kernel: 1, operator: 2, trajectory: 3 },
  models: ['mnist_8', 'squeezenet1_1', 'fastestdet', 'yolox_nano'],
});
