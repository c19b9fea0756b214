"""MediaPipe's operators that LiteRT's package cannot run, as plain loops after MediaPipe's definitions of them."""

import math

import numpy as np


def pool_with_positions(x, size, stride):
    """With "same" padding."""
    counts = [math.ceil(side / stride) for side in x.shape[1:3]]
    top, left = (max((count - 1) * stride + size - side, 0) // 2 for count, side in zip(counts, x.shape[1:3]))
    largest = np.full((1, *counts, x.shape[3]), -np.inf, np.float32)
    positions = np.zeros_like(largest)
    for row, column, channel, down, across in np.ndindex(*counts, x.shape[3], size, size):
        y, at = row * stride + down - top, column * stride + across - left
        if 0 <= y < x.shape[1] and 0 <= at < x.shape[2] and x[0, y, at, channel] > largest[0, row, column, channel]:
            largest[0, row, column, channel] = x[0, y, at, channel]
            positions[0, row, column, channel] = down * size + across + 0.1
    return largest, positions


def unpool(x, positions, size):
    result = np.zeros((1, size * x.shape[1], size * x.shape[2], x.shape[3]), np.float32)
    for _, row, column, channel in np.ndindex(x.shape):
        down, across = divmod(int(positions[0, row, column, channel]), size)
        result[0, size * row + down, size * column + across, channel] = x[0, row, column, channel]
    return result


def sample(image, x, y):
    total = np.zeros(image.shape[3])
    for row in (math.floor(y), math.floor(y) + 1):
        for column in (math.floor(x), math.floor(x) + 1):
            if 0 <= row < image.shape[1] and 0 <= column < image.shape[2]:
                total += (1 - abs(x - column)) * (1 - abs(y - row)) * image[0, row, column]
    return total


def resample(image, points):
    return np.array([[[sample(image, x, y) for x, y in row] for row in points[0]]], np.float32)


def rotation(angle):
    matrix = np.eye(4)
    matrix[:2, :2] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
    return matrix


def shift(x, y):
    matrix = np.eye(4)
    matrix[:2, 3] = x, y
    return matrix


def crop_matrix(landmarks, settings):
    points = landmarks[0, :, :2].astype(float)
    dx, dy = points[settings["right_rotation_idx"]] - points[settings["left_rotation_idx"]]
    angle = settings["target_rotation_radians"] - math.atan2(dy, dx)
    turned = points[settings["subset_idxs"]] @ rotation(angle)[:2, :2].T
    centre = rotation(-angle)[:2, :2] @ (turned.min(0) + turned.max(0)) / 2
    size = np.array([settings["output_width"], settings["output_height"]])
    zoom = np.ptp(turned, 0) * [settings["scale_x"], settings["scale_y"]] / size
    return (shift(*centre) @ rotation(-angle) @ np.diag([*zoom, 1, 1]) @ shift(*-size / 2))[None].astype(np.float32)


def transform_landmarks(landmarks, matrix):
    moved = landmarks.copy()
    moved[0, :, :2] = [(matrix[0] @ [x, y, 0, 1])[:2] for x, y in landmarks[0, :, :2]]
    return moved


def crop(image, matrix, rows, columns):
    result = np.zeros((1, rows, columns, image.shape[3]), np.float32)
    for row, column in np.ndindex(rows, columns):
        x, y = (matrix[0] @ [column + 0.5, row + 0.5, 0, 1])[:2] - 0.5
        if 0 <= x <= image.shape[2] - 1 and 0 <= y <= image.shape[1] - 1:
            result[0, row, column] = sample(image, x, y)
    return result
