"""Random crops and mixup in PyTorch. Only the random numbers are drawn as src/train/augment.cpp draws them."""

import math

import torch
import torch.nn.functional as F

AUGMENTATION_STREAM, MIXUP_STREAM = 4, 6


def scramble(x):
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        x %= 2**32
        x = (x ^ (x >> shift)) * factor % 2**32
    return x ^ (x >> 16)


def draws(seed, *path):
    """Gives a function from an index to a number in [0, 1)."""
    key = seed
    for stream in path:
        key = scramble(scramble(key + 0x9E3779B9) + stream)
    return lambda index: (scramble(scramble(index) ^ key) >> 8) / 2**24


def cropped(inputs, masks, least_area, seed, step):
    boxes = []
    for sample in range(len(inputs)):
        draw = draws(seed, AUGMENTATION_STREAM, step, sample)
        area = 1 - draw(7) * (1 - least_area)
        aspect = max(area, 0.75) ** (2 * draw(8) - 1)
        width, height = math.sqrt(area * aspect), math.sqrt(area / aspect)
        boxes.append([[width, 0, (2 * draw(9) - 1) * (1 - width)], [0, height, (2 * draw(10) - 1) * (1 - height)]])

    def resized(images, mode):
        planar = images.movedim(-1, 1)
        grid = F.affine_grid(torch.tensor(boxes, dtype=torch.float64), planar.shape, align_corners=False)
        return F.grid_sample(planar, grid, mode, "border", align_corners=False).movedim(1, -1)

    return resized(inputs, "bilinear"), resized(masks[..., None], "nearest")[..., 0]


def mixed(inputs, targets, classes, alpha, seed, step):
    """An index that is no class is ignored, and gives a row of zeros."""
    shares = []
    for sample in range(len(inputs)):
        draw = draws(seed, MIXUP_STREAM, step, sample)
        t = math.sqrt(2 * alpha * ((1 - draw(1)) ** (-1 / alpha) - 1)) * math.cos(2 * math.pi * draw(0))
        shares.append(0.5 - abs(t) / (2 * math.sqrt(2 * alpha + t * t)))

    def blend(values):
        share = torch.tensor(shares, dtype=torch.float64).reshape(-1, *[1] * (values.dim() - 1))
        return torch.lerp(values, values.roll(-1, 0), share)

    if not classes:
        return blend(inputs), blend(targets)
    kept = (targets < classes) & (targets.roll(-1, 0) < classes)
    return blend(inputs), blend((targets[..., None] == torch.arange(classes)).double()) * kept[..., None]
