"""Writes tests/images/file-cases.json: image files as cameras and editors save them, with the RGB bytes of each.

`stored` are the file's own values, and `shown` those values in sRGB, by LittleCMS. Needs numpy, Pillow and pillow-heif.
Run it from the repository's root.
"""

import base64
import io
import json
import struct
import zlib

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

pillow_heif.register_heif_opener()

HEIGHT, WIDTH = 8, 12
D50 = (0.9642, 1.0, 0.8249)
SRGB = ImageCms.createProfile("sRGB")


def fixed(*values):
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def profile(kind, space, connection, tags):
    """An ICC profile of version 2."""
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(*D50), **tags}
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, body in tags.items():
        table += name + struct.pack(">II", start + len(data), len(body))
        data += body + bytes(-len(body) % 4)
    header = struct.pack(">I4xI4s4s4s12x4s28x", start + len(data), 0x02100000, kind, space, connection, b"acsp")
    return (header + fixed(*D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def gamma(value):
    return b"curv\0\0\0\0" + struct.pack(">IH", 1, round(value * 256))


def rgb_profile(curve, *colourants):
    tags = {name + b"XYZ": b"XYZ \0\0\0\0" + fixed(*xyz) for name, xyz in zip((b"r", b"g", b"b"), colourants)}
    return profile(b"mntr", b"RGB ", b"XYZ ", {**tags, b"rTRC": curve, b"gTRC": curve, b"bTRC": curve})


def press_profile():
    """Inks that are far from ideal, so that a conversion without the profile is far off."""
    inks = np.array([[0.0, 0.62, 0.89], [0.9, 0.0, 0.49], [1.0, 0.93, 0.0], [0.0, 0.0, 0.0]])
    amounts = np.stack(np.meshgrid(*[np.linspace(0, 1, 3)] * 4, indexing="ij"), -1).reshape(1, -1, 4, 1)
    rgb = Image.fromarray((255 * (1 - amounts * (1 - inks)).prod(2)).round().astype(np.uint8))
    lab = ImageCms.profileToProfile(rgb, SRGB, ImageCms.createProfile("LAB"), outputMode="LAB")
    grid, ramp = np.stack([np.asarray(band) for band in lab.split()], -1).tobytes(), bytes(range(256))
    table = b"mft1\0\0\0\0\4\3\3\0" + fixed(*np.eye(3).flat) + ramp * 4 + grid + ramp * 3
    return profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table, b"A2B1": table})


SRGB_CURVE = b"para\0\0\0\0\0\3\0\0" + fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
DISPLAY_P3 = rgb_profile(SRGB_CURVE, (0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841))
ADOBE_RGB = rgb_profile(gamma(2.2), (0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446))
GREY_GAMMA_18 = profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": gamma(1.8)})


def encode(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def png16(samples, icc=None):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[samples.shape[2]]
    parts = [(b"IHDR", struct.pack(">IIBBBBB", WIDTH, HEIGHT, 16, colour_type, 0, 0, 0))]
    parts += [(b"iCCP", b"ICC Profile\0\0" + zlib.compress(icc, 0))] if icc else []
    parts += [(b"IDAT", zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def tiff(samples, orientation=1):
    """Of any type of sample, which Pillow does not write."""
    height, width, channels = samples.shape
    tags = {256: width, 257: height, 258: 8 * samples.itemsize, 259: 1, 262: 1 if channels < 3 else 2, 273: 8}
    tags |= {274: orientation, 277: channels, 278: height, 279: samples.nbytes}
    tags |= {338: 2} if channels in (2, 4) else {}
    tags |= {339: " uif".index(samples.dtype.kind)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + samples.nbytes) + samples.tobytes() + struct.pack("<H", len(tags)) + entries + bytes(4)


def text(data):
    return base64.b64encode(data).decode()


def case(file, image=None, icc=None):
    """Without an `image`, the bytes are those that Pillow reads."""
    image = image or ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    result = {"file": text(file), "size": image.size, "stored": text(image.convert("RGB").tobytes())}
    if icc:
        shown = ImageCms.profileToProfile(image, ImageCms.ImageCmsProfile(io.BytesIO(icc)), SRGB, outputMode="RGB")
        result["shown"] = text(shown.tobytes())
    return result


def oriented(image, orientation):
    image = image.copy()
    image.getexif()[0x0112] = orientation
    image.info["exif"] = image.getexif().tobytes()
    return image


y, x = np.mgrid[:HEIGHT, :WIDTH]
colours = np.stack([200 - 9 * x, 60 + 16 * y, 50 + 6 * x + 4 * y], -1).astype(np.uint8)
rgb = Image.fromarray(colours)
grey = rgb.convert("L")
greys = np.asarray(grey)[..., None]
cmyk = Image.frombytes("CMYK", rgb.size, np.dstack([255 - colours, (12 * y).astype(np.uint8)]).tobytes())
deep, deep_grey = colours.astype(np.uint16) * 257, greys.astype(np.uint16) * 257
opaque = np.ones_like(greys)
JPEG = {"quality": 95, "subsampling": 0, "optimize": True}
HEIC = {"quality": 90, "chroma": 444}


def with_profile(image, format, icc, **options):
    return case(encode(image, format, icc_profile=icc, **options), icc=icc)


def heic_with_primaries(primaries, transfer):
    return encode(rgb, "HEIF", color_primaries=primaries, transfer_characteristics=transfer, **HEIC)


everywhere = {
    "HEIC": case(encode(rgb, "HEIF", **HEIC)),
    **{f"HEIC in orientation {turn}": case(encode(oriented(rgb, turn), "HEIF", **HEIC)) for turn in (3, 5, 6)},
    "grey HEIC": case(encode(grey, "HEIF", quality=90)),
    "10-bit HEIC": case(encode(Image.fromarray(deep_grey[..., 0]), "HEIF", quality=-1), grey),
    "HEIC whose second picture is the main one": case(
        encode(grey, "HEIF", save_all=True, append_images=[rgb], primary_index=1, **HEIC)
    ),
    "Display P3 HEIC": with_profile(rgb, "HEIF", DISPLAY_P3, **HEIC),
    "HEIC that names P3's primaries": case(heic_with_primaries(12, 13), icc=DISPLAY_P3),
    "Display P3 JPEG": with_profile(rgb, "JPEG", DISPLAY_P3, **JPEG),
    "Adobe RGB JPEG": with_profile(rgb, "JPEG", ADOBE_RGB, **JPEG),
    "Display P3 PNG": with_profile(rgb, "PNG", DISPLAY_P3),
    "Adobe RGB WebP": with_profile(rgb, "WEBP", ADOBE_RGB, lossless=True),
    "grey PNG with a profile": with_profile(grey, "PNG", GREY_GAMMA_18),
    "16-bit Adobe RGB PNG": case(png16(deep, ADOBE_RGB), rgb, ADOBE_RGB),
    "16-bit grey PNG with a profile": case(png16(deep_grey, GREY_GAMMA_18), grey, GREY_GAMMA_18),
    "16-bit RGBA PNG": case(png16(np.dstack([deep, opaque * np.uint16(65535)])), rgb),
    "16-bit grey and alpha PNG": case(png16(np.dstack([deep_grey, opaque * np.uint16(65535)])), grey),
    "CMYK JPEG": case(encode(cmyk, "JPEG", **JPEG)),
    "CMYK JPEG on its side": case(encode(cmyk, "JPEG", exif=oriented(rgb, 6).info["exif"], **JPEG)),
}
under_node = {
    "grey TIFF of floats from 0 to 1": case(encode(Image.fromarray(np.float32(greys[..., 0] / 255)), "TIFF"), grey),
    "RGB TIFF of floats from 0 to 1": case(tiff(np.float32(colours / 255)), rgb),
    "RGBA TIFF of floats": case(tiff(np.float32(np.dstack([colours / 255, opaque]))), rgb),
    "TIFF of floats on its side": case(tiff(np.float32(colours / 255), 6), rgb.transpose(Image.Transpose.ROTATE_270)),
    "TIFF of bytes as floats": case(tiff(np.float32(colours)), rgb),
    "TIFF of bytes as 32-bit integers": case(tiff(np.int32(greys)), grey),
    "16-bit grey TIFF": case(tiff(deep_grey), grey),
    "16-bit RGB TIFF": case(tiff(deep), rgb),
    "black 16-bit PNG": case(png16(deep_grey * 0), Image.new("L", rgb.size)),
    "CMYK JPEG with a profile": with_profile(cmyk, "JPEG", press_profile(), **JPEG),
    "CMYK TIFF": case(encode(cmyk, "TIFF")),
}
without_range = {
    "PNG of 12-bit values in 16 bits": png16(deep_grey >> 4),
    "PNG of bytes in 16 bits": png16(deep >> 8),
    "TIFF of 12-bit values in 16 bits": tiff(deep_grey >> 4),
    "TIFF of floats from -1 to 1": tiff(np.float32(greys / 127.5 - 1)),
    "TIFF of floats up to 4": tiff(np.float32(colours / 50)),
    "TIFF with a NaN": tiff(np.float32(np.where(x + y, greys[..., 0] / 255, np.nan)[..., None])),
    "TIFF of signed 16-bit values": tiff(np.int16(greys) * 20 - 1000),
}
cases = {
    "everywhere": everywhere,
    "underNode": under_node,
    "withoutRange": {name: text(file) for name, file in without_range.items()},
    "halfRedHeic": text(encode(Image.new("RGBA", (8, 8), (255, 0, 0, 128)), "HEIF", quality=-1, chroma=444)),
    "hdrHeic": text(heic_with_primaries(9, 16)),
    "restartJpeg": text(encode(rgb.resize((64, 48)), "JPEG", restart_marker_blocks=2, **JPEG)),
}
with open("tests/images/file-cases.json", "w") as output:
    json.dump(cases, output, separators=(",", ":"))
    output.write("\n")
