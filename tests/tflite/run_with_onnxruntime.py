"""Reads a list of { path, inputs, every } as JSON, checks and runs each file, and writes its outputs or its error."""

import base64
import json
import sys

import numpy as np
import onnx
import onnxruntime


def outputs_of(path, inputs, every=1):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    # On processors without VNNI, the default kernels for int8 weights let their sums saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    fed = {
        name: np.frombuffer(base64.b64decode(x["data"]), x["type"]).reshape(x["shape"]) for name, x in inputs.items()
    }
    return [
        {"name": port.name, "shape": y.shape, "values": y.ravel()[::every].astype(float).tolist()}
        for port, y in zip(session.get_outputs(), session.run(None, fed))
    ]


results = []
for request in json.load(sys.stdin):
    try:
        results.append({"outputs": outputs_of(**request)})
    except Exception as error:
        results.append({"error": str(error)})
json.dump(results, sys.stdout)
