import { testUnderNode } from './under-node.js';

testUnderNode({
  every: { kernel: 1, operator: 4, trajectory: 5 },
  models: ['mnist_8', 'squeezenet1_1', 'yolox_nano'],
});
