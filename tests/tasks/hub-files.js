// Small models in the form in which Hugging Face has them: a graph that leaves every size free, and JSON files beside it.
import { declare, INT64, node, tensor, writeModel } from '../formats/onnx-file.js';
import { oneNode } from './exports.js';
import { paint } from './synthetic.js';

export const FREE_IMAGE = ['batch_size', 'num_channels', 'height', 'width'];

/** That of tools/reference/processor_cases.py. */
export const pattern = (width, height) =>
  paint(width, height, (x, y) => [...[0, 1, 2].map((c) => (7 * x * x + 13 * y + 3 * x * y + 91 * c) % 256), 255]);

/** A file is left out where its contents are undefined. */
export function hubFiles(model, config, processor, modelPath = 'model.onnx') {
  const texts = Object.entries({ 'config.json': config, 'preprocessor_config.json': processor })
    .filter(([, contents]) => contents !== undefined)
    .map(([name, contents]) => [name, typeof contents === 'string' ? contents : JSON.stringify(contents)]);
  return { [modelPath]: model, ...Object.fromEntries(texts) };
}

export const asFileList = (files) => Object.entries(files).map(([name, contents]) => new File([contents], name));

/** Its classes are the mean red, green and blue. */
export const meanColours = () => oneNode('ReduceMean', FREE_IMAGE, ['batch_size', 3], { axes: [2, 3], keepdims: 0 });

export const COLOUR_NAMES = { id2label: { 2: 'blue', 0: 'red', 1: 'green' } };

export function hubClassifier() {
  const processor = { feature_extractor_type: 'ConvNextFeatureExtractor', size: 16 };
  return {
    ...hubFiles(meanColours(), COLOUR_NAMES, processor, 'onnx/model.onnx'),
    'onnx/model_quantized.onnx': 'Never read.',
  };
}

/** A classifier that shows its input. Its logits: 0, the height and width in hundreds, and every `step`th value times `gain`. */
export function inputSampler(step, gain) {
  const integers = Object.entries({ zero: [0], two: [2], end: [2 ** 30], step: [step], flat: [-1], row: [1, -1] });
  return writeModel({
    nodes: [
      node('Shape', ['pixel_values'], ['shape']),
      node('Slice', ['shape', 'two', 'end'], ['sides']),
      node('Cast', ['sides'], ['size'], { to: 1 }),
      node('Mul', ['size', 'hundredth'], ['smallSize']),
      node('Reshape', ['pixel_values', 'flat'], ['values']),
      node('Slice', ['values', 'zero', 'end', 'zero', 'step'], ['samples']),
      node('Mul', ['samples', 'gain'], ['smallSamples']),
      node('Concat', ['origin', 'smallSize', 'smallSamples'], ['joined'], { axis: 0 }),
      node('Reshape', ['joined', 'row'], ['logits']),
    ],
    initializers: [
      ...integers.map(([name, values]) => tensor(name, [values.length], values, INT64)),
      ...Object.entries({ origin: 0, hundredth: 0.01, gain }).map(([name, value]) => tensor(name, [1], [value])),
    ],
    inputs: [declare('pixel_values', FREE_IMAGE)],
    outputs: [declare('logits', [1, 'classes'])],
  });
}
