import { testUnderNode } from './under-node.js';

testUnderNode({
  hasLowLimits: true,
  every: { kernel: 9, operator: 25, trajectory: 14 },
  models: ['mnist_8', 'squeezenet1_1_fp16'],
});
