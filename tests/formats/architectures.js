// ResNet-18, DINOv2, DETR and a Swin block as PyTorch's two exporters write them. It runs in pages too.
import { assertClose } from '../support/numbers.js';
import { seededData } from '../train/replay.js';

/** As a share of the largest output. */
const TOLERANCE = 1e-4;

/** Checks the file against ONNX Runtime's outputs, and again after `save` and `load`. Returns the placement. */
export async function replayOutputs({ load }, file, data, expected, backend) {
  const { data: samples, shape } = seededData(data).inputs;
  const x = { data: samples.subarray(0, samples.length / shape[0]), shape: shape.with(0, 1) };
  let [source, placement] = [file, undefined];
  for (const when of ['as exported', 'after save and load']) {
    const model = await load(source, { backend });
    try {
      const outputs = Object.values(await model.run({ x }));
      expected.forEach((values, i) => assertClose(outputs[i].data, values, TOLERANCE, `output ${i} ${when}`));
      [source, placement] = [await model.save({ trainingState: false }), model.placement];
    } finally {
      await model.dispose();
    }
  }
  return placement;
}
