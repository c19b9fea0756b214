"""Checks a file, and prints ONNX Runtime's first output for the input in a JSON file, and the operators that it ran."""

import json
import sys

import numpy as np
import onnx
import onnxruntime

path, input_path = sys.argv[1:]
onnx.checker.check_model(path, full_check=True)
options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
options.optimized_model_filepath = f"{path}.optimised"
session = onnxruntime.InferenceSession(path, options)
with open(input_path) as file:
    given = json.load(file)
[output, *_] = session.run(None, {session.get_inputs()[0].name: np.float32(given["data"]).reshape(given["shape"])})
operators = [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]
print(json.dumps({"output": output.ravel().tolist(), "operators": operators}))
