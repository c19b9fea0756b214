// Code that uses a downloaded model elsewhere, and gives the page's answer.
import type { Project } from '../project/project.js';

const DRAWINGS = `import { load } from 'convlet';

const model = await load('model.onnx');
const [best] = await model.classify('image.png');
console.log(best.label, best.probability);
await model.dispose();
`;

const PHOTOS = `import { loadClassifier } from 'convlet/tasks';

const classifier = await loadClassifier('model.onnx');
const [best] = await classifier.run('image.png');
console.log(best.label, best.probability);
await classifier.dispose();
`;

const objects = (threshold: number): string => `import { loadDetector } from 'convlet/tasks';

const detector = await loadDetector('model.onnx');
const found = await detector.run('image.png', { threshold: ${threshold} });
for (const { label, score, box } of found) {
  console.log(label, score, box.x, box.y, box.width, box.height);
}
await detector.dispose();
`;

const REGIONS = `import { loadSegmenter } from 'convlet/tasks';

const segmenter = await loadSegmenter('model.onnx');
// The mask has an index into the labels for each pixel.
const { mask, labels } = await segmenter.run('image.png');
labels.forEach((label, index) => {
  const pixels = mask.filter((value) => value === index).length;
  console.log(label, pixels / mask.length);
});
await segmenter.dispose();
`;

const TAGS = `import { load } from 'convlet';

const model = await load('model.onnx');
for (const { label, probability } of await model.classify('image.png')) {
  console.log(label, probability);
}
await model.dispose();
`;

const VALUES = `import { load } from 'convlet';

const model = await load('model.onnx');
const { data } = await model.predict('image.png');
console.log(...data);
await model.dispose();
`;

const PYTHON = `import json, numpy as np, onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession("model.onnx")
notes = session.get_modelmeta().custom_metadata_map
steps = json.loads(notes["convlet.preprocessing"])
port = session.get_inputs()[0]
planar = steps["layout"] == "nchw"
_, h, w, c = [port.shape[axis] for axis in ([0, 2, 3, 1] if planar else range(4))]

image = ImageOps.exif_transpose(Image.open("image.png")).convert("RGBA")
image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
image = image.convert("L" if c == 1 else "RGB")
if isinstance(w, int):
    image = image.resize((w, h), Image.BILINEAR)
x = np.asarray(image).reshape(1, image.height, image.width, c)
x = x[..., ::-1] if steps["channelOrder"] == "bgr" else x
x = (x * float(steps["scale"]) - steps["mean"]) / steps["std"]
x = x.transpose(0, 3, 1, 2) if planar else x
x = x.astype(np.float16 if "16" in port.type else np.float32)
scores = session.run(None, {port.name: x})[0][0]
p = np.exp(scores - scores.max())
print(json.loads(notes["convlet.labels"])[p.argmax()], p.max() / p.sum())
`;

/** By language. */
export function snippetsOf({ kind, settings }: Project): Record<string, string> {
  if (kind === 'drawings') return { JavaScript: DRAWINGS, Python: PYTHON };
  if (kind === 'photos') return { JavaScript: PHOTOS, Python: PYTHON };
  return { JavaScript: { objects: objects(settings.threshold), regions: REGIONS, tags: TAGS, values: VALUES }[kind] };
}
