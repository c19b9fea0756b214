// The trained model as an ONNX file, and the code that uses it elsewhere.
import { load } from 'convlet';
import { project } from '../project/current.js';
import { currentModel } from './network.js';

/** The working model has no labels, so that a class can be renamed without losing the weights. */
export async function exportModel(): Promise<Blob> {
  const bytes = await (await currentModel()).save({ trainingState: false });
  const labelled = await load(bytes, { backend: 'wasm', labels: project.value.classes.map(({ name }) => name) });
  try {
    return new Blob([(await labelled.save({ trainingState: false })) as BlobPart]);
  } finally {
    await labelled.dispose();
  }
}

export const SNIPPETS = {
  JavaScript: `import { load } from 'convlet';

const model = await load('model.onnx');
const [best] = await model.classify('image.png');
console.log(best.label, best.probability);
await model.dispose();
`,
  Python: `import json, numpy as np, onnxruntime
from PIL import Image

session = onnxruntime.InferenceSession("model.onnx")
notes = session.get_modelmeta().custom_metadata_map
steps = json.loads(notes["convlet.preprocessing"])
port = session.get_inputs()[0]
planar = port.shape[1] == 3
c, h, w = port.shape[1:] if planar else np.roll(port.shape[1:], 1)

image = Image.open("image.png").convert("L" if c == 1 else "RGB")
x = np.asarray(image.resize((w, h), Image.BILINEAR)).reshape(1, h, w, c)
x = x[..., ::-1] if steps["channelOrder"] == "bgr" else x
x = (x * float(steps["scale"]) - steps["mean"]) / steps["std"]
x = x.transpose(0, 3, 1, 2) if planar else x
x = x.astype(np.float16 if "16" in port.type else np.float32)
scores = session.run(None, {port.name: x})[0][0]
p = np.exp(scores - scores.max())
print(json.loads(notes["convlet.labels"])[p.argmax()], p.max() / p.sum())
`,
};
