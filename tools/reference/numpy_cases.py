"""Writes tests/data/numpy-cases.json: files as NumPy saves them, in base64.

Needs numpy. Run it from the repository's root.
"""

import base64
import io
import json

import numpy as np

# Sample i holds 20 i, 20 i + 1 and so on, in rows of 5.
images = np.arange(3 * 4 * 5).reshape(3, 4, 5)
classes = np.array([2, 0, 1])
colour = np.arange(3 * 5 * 5 * 3).reshape(3, 5, 5, 3).astype(np.uint8)


def saved(write, *arrays, **named):
    file = io.BytesIO()
    write(file, *arrays, **named)
    return base64.b64encode(file.getvalue()).decode()


def npy(array, version=None):
    return saved(np.lib.format.write_array, array, version=version)


dtypes = ["|u1", "|i1"] + [order + kind for order in "<>" for kind in "u2 i2 u4 i4 u8 i8 f2 f4 f8".split()]
bytes_ = images.astype(np.uint8)
cases = {
    "numpy": np.__version__,
    "images": {
        **{dtype: npy(images.astype(dtype)) for dtype in dtypes},
        "Fortran order": npy(np.asfortranarray(images.astype(">i2"))),
        "version 2": npy(bytes_, (2, 0)),
        "version 3": npy(bytes_, (3, 0)),
    },
    "classes": {
        "int64": npy(classes),
        "column": npy(classes.astype(np.uint8)[:, None]),
        "floats": npy(classes.astype(np.float32)),
        "one-hot": npy(np.eye(3)[classes]),
        "one-hot booleans": npy(np.eye(3, dtype=bool)[classes]),
    },
    "names": {dtype: npy(np.array(["猫", "10", "zebra😀"], dtype)) for dtype in ("<U8", ">U8")},
    "byteNames": npy(np.array([b"dog", b"cat", b"cat"])),
    "scaled": npy((images / 64).astype(np.float16)),
    "regression": npy(np.array([0.5, -1.25, 3])),
    "masks": npy((images % 3).astype(np.uint8)),
    "colour": npy(colour),
    "colourFirst": npy(np.ascontiguousarray(colour.transpose(0, 3, 1, 2))),
    "deep": npy((images * 1000).astype(np.uint16)),
    "objects": npy(np.array([{}, None, 1], object)),
    "complex": npy(classes.astype(np.complex64)),
    "keras": saved(np.savez_compressed, x_train=bytes_, y_train=classes, x_test=bytes_[:2], y_test=classes[:2]),
    "positional": saved(np.savez, bytes_, classes),
    "withNames": saved(np.savez_compressed, images=bytes_, labels=classes, label_names=np.array(["a", "b", "c"])),
    "unclear": saved(np.savez_compressed, first=bytes_, second=classes, third=classes[::-1]),
}
with open("tests/data/numpy-cases.json", "w") as output:
    json.dump(cases, output, separators=(",", ":"), ensure_ascii=False)
    output.write("\n")
