"""KERAS_BACKEND=torch python tools/reference/keras_cases.py: needs Keras 3, PyTorch and h5py.

Saves small models as .h5 and as .keras, lays each out as TF.js's converter does, and stores them with Keras's own outputs.
"""

import base64
import io
import json
import tempfile
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
from keras import layers

FIRST = {"data_format": "channels_first"}
random = np.random.default_rng(1)


def chain(shape, *steps):
    return keras.Sequential([keras.Input(shape), *steps])


def recurrent():
    x = keras.Input((None, 3))
    sequence, *states = layers.LSTM(4, return_sequences=True, return_state=True)(x)
    both = layers.Bidirectional(layers.GRU(2, return_sequences=True), merge_mode="sum")(sequence)
    return keras.Model(x, [
        layers.LSTM(4, recurrent_activation="hard_sigmoid")(both, initial_state=states),
        layers.GRU(2, reset_after=False, go_backwards=True)(both),
        layers.Bidirectional(layers.SimpleRNN(2))(both),
        layers.TimeDistributed(layers.Dense(2))(both),
    ])


def arithmetic():
    left, right = keras.Input((4, 4, 3), name="left"), keras.Input((4, 4, 3), name="right")
    shared = layers.Conv2D(3, 1, activation="hard_sigmoid")
    a, b = shared(left), shared(right)
    gate = layers.ReLU(6.0)(a + 3.0) * (1 / 6)
    return keras.Model([left, right], [1 - gate * b / 2, layers.Dense(2, activation="leaky_relu")(b)])


def adapted():
    norm = layers.Normalization()
    norm.adapt(random.normal(1, 2, (9, 7, 6, 3)).astype("float32"))
    return chain(
        (7, 6, 3), norm, layers.Normalization(mean=[1, 2, 3], variance=[4, 0.5, 1], invert=True),
        layers.Rescaling([1, 2, 3], 0.5), layers.RandomRotation(0.3), layers.RandomContrast(0.3), layers.GaussianNoise(0.5),
        layers.Resizing(9, 5), layers.CenterCrop(6, 4), layers.Resizing(4, 6, interpolation="nearest"),
        layers.SpatialDropout2D(0.5), layers.ReLU(4.0, 0.1, 0.5),
    )


def products():
    x = keras.Input((4, 3))
    inner = keras.Model(x, [layers.Dense(3)(x), layers.GlobalAveragePooling1D()(x)])
    y = keras.Input((4, 3))
    rows, mean = inner(y)
    pairs = [(1, [rows, y]), (2, [rows, y]), ((2, 1), [rows, mean]), ((1, 2), [mean, rows])]
    return keras.Model(y, [layers.Dot(axes)(operands) for axes, operands in pairs])


def standardised():
    x = keras.Input((3, 3, 3))
    return keras.Model(x, layers.Dense(2)(keras.applications.densenet.preprocess_input(x)))


MODELS = {
    "recurrent": recurrent,
    "arithmetic on tensors": arithmetic,
    "preprocessing": adapted,
    "one axis": lambda: chain(
        (9, 2), layers.Conv1D(4, 3, padding="causal", dilation_rate=2, groups=2), layers.ZeroPadding1D((1, 2)),
        layers.SeparableConv1D(3, 2, strides=2, depth_multiplier=2), layers.UpSampling1D(3), layers.Cropping1D((2, 1)),
        layers.DepthwiseConv1D(2), layers.Conv1DTranspose(2, 3, strides=2), layers.PReLU(), layers.LayerNormalization([1, 2]),
    ),
    "channels first": lambda: chain(
        (3, 6, 5), layers.SeparableConv2D(4, 3, padding="same", **FIRST), layers.BatchNormalization(1),
        layers.Conv2DTranspose(2, 3, strides=2, padding="same", **FIRST), layers.AveragePooling2D(2, **FIRST),
        layers.UpSampling2D(interpolation="bilinear", **FIRST), layers.Softmax(1), layers.GlobalMaxPooling2D(**FIRST),
    ),
    "frames": lambda: chain(
        (3, 4, 4, 1), layers.TimeDistributed(layers.Conv2D(2, 2)), layers.ConvLSTM2D(2, 2, return_sequences=True),
    ),
    "three axes": lambda: chain(
        (3, 4, 3, 1), layers.ZeroPadding3D(), layers.Conv3D(2, 2, strides=(1, 2, 1)), layers.UpSampling3D((1, 2, 1)),
        layers.MaxPooling3D(2), layers.Conv3DTranspose(2, 2), layers.Cropping3D(((1, 0), (0, 1), (0, 0))),
        layers.AveragePooling3D(2, strides=1),
    ),
    "products of a nested model's outputs": products,
    "arithmetic with arrays": standardised,
}


def datasets(group, prefix=""):
    for name, item in group.items():
        yield from datasets(item, f"{prefix}{name}/") if isinstance(item, h5py.Group) else [(prefix + name, item[()])]


def read_h5(path):
    with h5py.File(path) as file:
        weights = [weight for group in file["model_weights"].values() for weight in datasets(group)]
        return json.loads(file.attrs["model_config"]), weights


def read_keras(path):
    with zipfile.ZipFile(path) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
        return json.loads(archive.read("config.json")), list(datasets(file))


def encoded(*arrays):
    return base64.b64encode(b"".join(np.asarray(array, "float32").tobytes() for array in arrays)).decode()


def stored(array):
    return {"shape": list(array.shape), "data": encoded(array)}


def without_initializers(value):
    """They are most of a topology's text, and the importer does not read them."""
    if isinstance(value, dict):
        return {key: without_initializers(item) for key, item in value.items() if not key.endswith("_initializer")}
    return [without_initializers(item) for item in value] if isinstance(value, list) else value


def record(name, model, folder):
    for weight in model.weights:
        if "normalization/" not in weight.path or "_normalization" in weight.path:
            weight.assign(random.uniform(0.01 if "variance" in weight.path else -0.5, 0.5, weight.shape))
    inputs = [random.uniform(-1, 1, [2, *(size or 5 for size in x.shape[1:])]).astype("float32") for x in model.inputs]
    outputs = keras.tree.flatten(model.predict(inputs if len(inputs) > 1 else inputs[0], verbose=0))
    for suffix, read in (("h5", read_h5), ("keras", read_keras)):
        model.save(folder / f"model.{suffix}")
        config, weights = read(folder / f"model.{suffix}")
        entries = [{"name": key, "shape": list(array.shape), "dtype": "float32"} for key, array in weights]
        file = {
            "modelTopology": {"keras_version": keras.__version__, "model_config": without_initializers(config)},
            "weightsManifest": [{"paths": ["weights.bin"], "weights": entries}],
        }
        yield f"{name}, from .{suffix}", {
            "model": json.dumps(file, separators=(",", ":")),
            "weights": encoded(*(array for _, array in weights)),
            "inputs": [stored(x) for x in inputs],
            "outputs": [stored(y) for y in outputs],
        }


with tempfile.TemporaryDirectory() as folder:
    cases = dict(case for name, build in MODELS.items() for case in record(name, build(), Path(folder)))
target = Path(__file__).parents[2] / "tests/tfjs/keras-cases.json"
target.write_text(json.dumps({"keras": keras.__version__, "cases": cases}) + "\n")
