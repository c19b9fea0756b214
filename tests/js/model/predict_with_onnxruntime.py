"""Checks a saved model, and prints ONNX Runtime's logits for images that are prepared as its metadata says."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
from PIL import Image

path, *images = sys.argv[1:]
onnx.checker.check_model(path, full_check=True)
session = onnxruntime.InferenceSession(path)
steps = json.loads(session.get_modelmeta().custom_metadata_map["convlet.preprocessing"])
assert steps["resize"] == "pillow-bilinear"
planar = steps["layout"] == "nchw"
source = session.get_inputs()[0]
height, width, channels = [source.shape[axis] for axis in ((2, 3, 1) if planar else (1, 2, 3))]


def prepare(file):
    image = Image.open(file).convert("L" if channels == 1 else "RGB").resize((width, height), Image.BILINEAR)
    pixels = np.asarray(image, float).reshape(height, width, channels)[..., :: -1 if steps["channelOrder"] == "bgr" else 1]
    values = (pixels * steps["scale"] - steps["mean"]) / steps["std"]
    return (values.transpose(2, 0, 1) if planar else values).astype(np.float16 if "float16" in source.type else np.float32)


samples = [prepare(file) for file in images]
batches = [samples] if isinstance(source.shape[0], str) else [[sample] for sample in samples]
print(json.dumps([row for batch in batches for row in session.run(None, {source.name: np.stack(batch)})[0].tolist()]))
