"""Reads a list of { path, inputs } as JSON, checks each ONNX file, and prints what ONNX Runtime gives for each."""

import json
import sys

import numpy as np
import onnx
import onnxruntime

TYPES = {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(uint8)": np.uint8}


def run(path, inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    feeds = {port.name: np.array(x["data"], TYPES[port.type]).reshape(x["shape"]) for port, x in zip(session.get_inputs(), inputs)}
    return [{"shape": y.shape, "data": y.astype(float).ravel().tolist()} for y in session.run(None, feeds)]


def attempt(job):
    try:
        return {"outputs": run(**job)}
    except Exception as error:
        return {"error": str(error)}


print(json.dumps([attempt(job) for job in json.load(sys.stdin)]))
