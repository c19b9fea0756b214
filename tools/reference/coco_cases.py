"""Writes what pycocotools makes of seeded random cases: tests/data/region-cases.json for polygons and run-length
codes, and tests/tasks/average-precision-cases.json for detections.

Needs numpy and pycocotools. Run it from the repository's root.
"""

import contextlib
import hashlib
import io
import json

import numpy as np
from pycocotools import mask as masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

random = np.random.default_rng(1)
CLASSES = 4


def digest(mask):
    return hashlib.sha256(np.ascontiguousarray(mask, np.uint8).tobytes()).hexdigest()[:12]


def polygon_case(number):
    """Corners lie anywhere, also outside, and on whole or half pixels in two cases of three."""
    width, height = random.integers(4, 70, 2).tolist()
    corners = random.uniform(-0.3, 1.3, (random.integers(3, 8), 2)) * [width, height]
    points = [corners.round(), (2 * corners).round() / 2, corners.round(2)][number % 3].ravel().tolist()
    mask = masks.decode(masks.frPyObjects([points], height, width))
    return {"width": width, "height": height, "points": points, "sha256": digest(mask)}


def code_case():
    width, height = random.integers(4, 70, 2).tolist()
    mask = np.zeros((height, width), np.uint8, order="F")
    for _ in range(3):
        top, left = random.integers(0, [height, width])
        mask[top : top + random.integers(1, height), left : left + random.integers(1, 12)] ^= 1
    code = masks.encode(mask)
    box = masks.toBbox(code).tolist()
    return {"width": width, "height": height, "counts": code["counts"].decode(), "box": box, "sha256": digest(mask)}


def photo(most_found):
    """Small whole numbers and few scores give many ties, and overlaps that lie exactly on a step. The last class has
    no true box. A box is a class, x, y, width and height, and then whether it is a crowd, or its score."""
    place = lambda: [*random.integers(0, 16, 2).tolist(), *random.integers(4, 13, 2).tolist()]
    truth = [[int(random.integers(CLASSES - 1)), *place(), int(random.random() < 0.15)] for _ in range(random.integers(7))]
    found = []
    for _ in range(random.integers(most_found // 2, most_found)):
        if truth and random.random() < 0.7:
            near = truth[random.integers(len(truth))]
            box = [near[0], *(near[1:5] + random.choice([-1, 0, 0, 0, 1], 4)).tolist()]
        else:
            box = [int(random.integers(CLASSES)), *place()]
        found.append([*box, int(random.integers(1, 20)) / 20])
    return {"truth": truth, "found": found}


def crowded_photo():
    """Its only right detection is the 101st of its class."""
    wrong = [[0, 50, 50, 4, 4, 0.9]] * 100
    return {"truth": [[0, 0, 0, 9, 9, 0], [1, 0, 0, 9, 9, 0]], "found": [*wrong, [0, 0, 0, 9, 9, 0.8], [1, 0, 0, 9, 9, 0.1]]}


def precision_case(photos):
    def records(key, last):
        return [
            {"image_id": at, "category_id": box[0], "bbox": box[1:5], "area": box[3] * box[4], last: box[5]}
            for at, one in enumerate(photos)
            for box in one[key]
        ]

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": at} for at in range(len(photos))],
        "categories": [{"id": at} for at in range(CLASSES)],
        "annotations": [{**record, "id": at + 1} for at, record in enumerate(records("truth", "iscrowd"))],
    }
    truth.createIndex()
    judge = COCOeval(truth, truth.loadRes(records("found", "score")), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    by_class = judge.eval["precision"][:, :, :, 0, -1].transpose(2, 0, 1)
    classes = [None if scores.min() < 0 else [scores.mean(), scores[0].mean()] for scores in by_class]
    return {"photos": photos, "means": judge.stats[:3].tolist(), "classes": classes}


def write(path, cases):
    with open(path, "w") as output:
        json.dump(cases, output, separators=(",", ":"))
        output.write("\n")


regions = {"polygons": [polygon_case(number) for number in range(90)], "codes": [code_case() for _ in range(20)]}
write("tests/data/region-cases.json", regions)
sets = [[photo(12) for _ in range(count)] for count in (2, 3, 4, 6, 8, 12, 40)] + [[photo(12), crowded_photo()]]
with contextlib.redirect_stdout(io.StringIO()):
    write("tests/tasks/average-precision-cases.json", [precision_case(photos) for photos in sets])
