"""Reads { model, inputs, checks } lines of base64 from its input, and prints ONNX Runtime's outputs for each.

The inputs and outputs are serialised TensorProtos. With `checks`, the model must also pass ONNX's checker.
"""

import base64
import json
import sys

import onnx
import onnxruntime
from onnx import numpy_helper

options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
options.intra_op_num_threads = 1
options.log_severity_level = 3

for line in sys.stdin:
    case = json.loads(line)
    model = base64.b64decode(case["model"])
    if case.get("checks"):
        onnx.checker.check_model(model)
    session = onnxruntime.InferenceSession(model, options)
    values = [numpy_helper.to_array(onnx.load_tensor_from_string(base64.b64decode(text))) for text in case["inputs"]]
    feeds = {
        port.name: value.astype("float16") if "float16" in port.type else value
        for port, value in zip(session.get_inputs(), values)
    }
    outputs = [numpy_helper.from_array(output).SerializeToString() for output in session.run(None, feeds)]
    print(json.dumps([base64.b64encode(output).decode() for output in outputs]))
