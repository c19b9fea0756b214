"""Writes tests/images/image-cases.json: what Pillow makes of generated pixels, and small files with their pixels.

Needs numpy and Pillow. Run it from the repository's root.
"""

import base64
import hashlib
import io
import json
import struct
import zlib

import numpy as np
from PIL import Image, ImageCms

# (source height, source width, height, width)
SIZES = [
    (1, 1, 3, 5), (2, 3, 7, 11), (5, 7, 5, 7), (5, 7, 5, 3), (5, 7, 2, 7), (28, 28, 32, 32), (17, 31, 1, 1),
    (84, 84, 28, 28), (100, 37, 13, 90), (480, 640, 224, 224), (701, 1003, 28, 28), (3, 4001, 2, 9),
    (300, 3, 7, 2), (301, 3, 7, 2), (301, 3, 400, 2), (256, 256, 256, 256),
]  # fmt: skip


def noise(height, width):
    """As `noise` in tests/images/pictures.js: a third of the pixels opaque, a sixth invisible."""
    index = np.arange(height * width * 4, dtype=np.uint64)
    mixed = (index * 2654435761) % 2**32
    mixed = ((mixed ^ (mixed >> 15)) * 2246822519) % 2**32
    rgba = (mixed >> 24).astype(np.uint8).reshape(height, width, 4)
    kind = rgba[..., 0] % 6
    rgba[..., 3] = np.where(kind < 2, 255, np.where(kind == 2, 0, rgba[..., 3]))
    return rgba


def prepare(image, height, width, channels):
    if channels != 4:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image).convert("L" if channels == 1 else "RGB")
    return image.resize((width, height), Image.BILINEAR)


def resize_cases():
    for source_height, source_width, height, width in SIZES:
        image = Image.fromarray(noise(source_height, source_width))
        for channels in (1, 3, 4):
            digest = hashlib.sha256(prepare(image, height, width, channels).tobytes()).hexdigest()
            yield {"from": [source_height, source_width], "to": [height, width, channels], "sha256": digest[:16]}


def encode(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def png(rows, depth, colour_type, *chunks):
    """For what Pillow does not write."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", rows.shape[1], rows.shape[0], depth, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    parts = [(b"IHDR", header), *chunks, (b"IDAT", pixels), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def text(data):
    return base64.b64encode(data).decode()


def swapped_profile():
    """sRGB with red and blue exchanged, so that a decoder which applies it is far off."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[24:36] = struct.pack(">6H", 2020, 1, 1, 0, 0, 0)
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red : red + 4], profile[blue : blue + 4] = b"bXYZ", b"rXYZ"
    return bytes(profile)


def opaque_files():
    rgba = noise(6, 9)
    rgb = Image.fromarray(rgba[..., :3])
    grey, palette, bits = rgb.convert("L"), rgb.quantize(13), rgb.convert("1")
    deep = (rgba[..., :3].astype(np.uint16) * 256 + rgba[::-1, :, :3]).astype(">u2")
    files = {
        "RGB PNG": (encode(rgb, "PNG"), rgb),
        "opaque RGBA PNG": (encode(rgb.convert("RGBA"), "PNG"), rgb),
        "grey PNG": (encode(grey, "PNG"), grey),
        "opaque grey and alpha PNG": (encode(grey.convert("LA"), "PNG"), grey),
        "palette PNG": (encode(palette, "PNG"), palette),
        "1-bit PNG": (encode(bits, "PNG"), bits),
        "16-bit RGB PNG": (png(deep, 16, 2), rgb),
        "16-bit grey PNG": (png(deep[..., 0], 16, 0), rgb.getchannel(0)),
        "PNG with a gamma": (png(rgba[..., :3], 8, 2, (b"gAMA", struct.pack(">I", 100000))), rgb),
        "PNG with a colour profile": (encode(rgb, "PNG", icc_profile=swapped_profile()), rgb),
        "16-bit PNG with a colour profile": (png(deep, 16, 2, (b"iCCP", b"x\0\0" + zlib.compress(swapped_profile()))), rgb),
        "GIF": (encode(palette, "GIF"), palette),
        "lossless WebP": (encode(rgb, "WEBP", lossless=True), rgb),
    }
    return {name: {"file": text(file), "rgba": text(image.convert("RGBA").tobytes())} for name, (file, image) in files.items()}


def oriented_files():
    """Upright, each is 40x20 with red, green, blue and yellow quarters, in reading order."""
    colours = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)
    upright = Image.fromarray(colours.repeat(10, 0).repeat(20, 1))
    turn = Image.Transpose
    undo = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM]
    undo += [turn.TRANSPOSE, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    for orientation, method in enumerate(undo, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = upright if method is None else upright.transpose(method)
        yield text(encode(stored, "JPEG", exif=exif, quality=95, subsampling=0, optimize=True))


def sized_files():
    """Each is 9x6."""
    rgb, rgba = Image.new("RGB", (9, 6)), Image.new("RGBA", (9, 6), (1, 2, 3, 4))
    return {
        "progressive JPEG": text(encode(rgb, "JPEG", progressive=True, optimize=True)),
        "lossy WebP": text(encode(rgb, "WEBP")),
        "extended WebP": text(encode(rgba, "WEBP")),
        "BMP": text(encode(rgb, "BMP")),
    }


cases = {
    "pillow": Image.__version__,
    "resize": list(resize_cases()),
    "opaque": opaque_files(),
    "oriented": list(oriented_files()),
    "sized": sized_files(),
    "halfRed": text(encode(Image.new("RGBA", (2, 2), (255, 0, 0, 128)), "PNG")),
}
with open("tests/images/image-cases.json", "w") as output:
    json.dump(cases, output, separators=(",", ":"))
    output.write("\n")
