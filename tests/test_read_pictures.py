import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.files.picture import PICTURE_SUFFIXES, as_picture, read_picture
from meshflow_addon.engine.picture import Picture

CORNERS = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [120, 120, 120]]], np.uint8)
COLOURS = CORNERS.repeat(32, 0).repeat(48, 1)
ALPHA = np.array([[255, 128], [0, 255]], np.uint8).repeat(32, 0).repeat(48, 1)
RGBA = np.dstack([COLOURS, ALPHA])


@pytest.fixture
def reread(tmp_path):
    def save_and_read(image, suffix=".png", **options):
        path = tmp_path / f"picture{suffix}"
        if isinstance(image, bytes):
            path.write_bytes(image)
        else:
            image.save(path, **options)
        return read_picture(path).pixels

    return save_and_read


def corners(pixels):
    height, width = pixels.shape[:2]
    return pixels[np.ix_([height // 4, 3 * height // 4], [width // 4, 3 * width // 4])].astype(int)


def png(width, height, depth, colour_type, rows=(), **chunks):
    """For the kinds that Pillow cannot write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    encoded = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **chunks, "IDAT": data, "IEND": b""}.items():
        tagged = name.encode() + body
        encoded += struct.pack(">I", len(body)) + tagged + struct.pack(">I", zlib.crc32(tagged))
    return encoded


def encoded(kind):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", PICTURE_SUFFIXES)
def test_every_suffix_is_read(reread, suffix):
    pixels = reread(Image.fromarray(COLOURS), suffix, quality=95)
    assert pixels.shape == (64, 96, 4) and pixels.dtype == np.uint8
    assert abs(corners(pixels)[..., :3] - CORNERS).max() <= 3
    assert (pixels[..., 3] == 255).all()


def test_the_content_decides_the_format(reread):
    assert reread(encoded("WEBP"), ".JPG").shape == (64, 64, 4)


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_alpha_is_kept_straight(reread, suffix):
    assert (reread(Image.fromarray(RGBA), suffix, lossless=True, exact=True) == RGBA).all()


def test_palettes_and_transparent_colours(reread):
    assert (reread(Image.fromarray(RGBA).quantize(4))[..., 3] == ALPHA).all()
    keyed = reread(Image.fromarray(COLOURS), transparency=(30, 30, 200))
    assert corners(keyed)[..., 3].tolist() == [[255, 255], [0, 255]]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("1", ".png"), ("L", ".jpg"), ("LA", ".png"), ("CMYK", ".jpg")]
)
def test_other_modes(reread, mode, suffix):
    image = Image.fromarray(RGBA).convert(mode, dither=Image.Dither.NONE)
    expected = np.array(image.convert("RGBA"))
    assert abs(corners(reread(image, suffix, quality=95)) - corners(expected)).max() <= 3


@pytest.mark.parametrize(
    ("colour_type", "channels"), [(0, [0]), (4, [0, 3]), (2, [0, 1, 2]), (6, [0, 1, 2, 3])]
)
def test_sixteen_bits_are_scaled(reread, colour_type, channels):
    rows = (RGBA[..., channels].astype(int) * 257).astype(">u2")
    assert (reread(png(96, 64, 16, colour_type, rows))[..., channels] == RGBA[..., channels]).all()


@pytest.mark.parametrize(("colour_type", "channels"), [(0, [2]), (2, [0, 1, 2])])
def test_sixteen_bits_with_a_transparent_colour(reread, colour_type, channels):
    rows = (COLOURS[..., channels].astype(int) * 257).astype(">u2")
    pixels = reread(png(96, 64, 16, colour_type, rows, tRNS=rows[-1, 0].tobytes()))
    assert corners(pixels)[..., 3].tolist() == [[255, 255], [0, 255]]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_the_picture_upright(reread, suffix, orientation):
    across = COLOURS.swapaxes(0, 1)
    flips = [np.s_[:], np.s_[:, ::-1], np.s_[::-1, ::-1], np.s_[::-1]]
    stored = [COLOURS[flip] for flip in flips] + [across[flips[i]] for i in (0, 3, 2, 1)]
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = reread(Image.fromarray(stored[orientation - 1]), suffix, exif=exif, quality=95)
    assert pixels.shape == (64, 96, 4)
    assert abs(corners(pixels)[..., :3] - CORNERS).max() <= 3


def test_a_colour_profile_is_applied(reread):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = (
        srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    )
    pixels = reread(Image.fromarray(RGBA), icc_profile=red_for_blue)
    assert abs(corners(pixels) - corners(RGBA[..., [2, 1, 0, 3]])).max() <= 1
    grey = Image.fromarray(ALPHA)
    assert (reread(grey, icc_profile=srgb)[..., 0] == ALPHA).all()


def test_damaged_metadata_is_ignored(reread):
    pixels = reread(Image.fromarray(RGBA), icc_profile=b"nonsense", exif=b"Exif\0\0nonsense")
    assert (pixels == RGBA).all()


@pytest.mark.parametrize(
    ("size", "suffix", "shape"),
    [
        ((4099, 1201), ".jpg", (600, 2048)),
        ((500, 6500), ".png", (2048, 158)),
        ((3000, 40), ".webp", (27, 2048)),
        ((60_000, 60), ".png", (2, 2048)),
    ],
)
def test_large_pictures_are_reduced(reread, size, suffix, shape):
    pixels = reread(Image.fromarray(CORNERS).resize(size, Image.Resampling.NEAREST), suffix)
    assert pixels.shape[:2] == shape
    assert abs(corners(pixels)[..., :3] - CORNERS).max() <= 15
    assert (pixels[..., 3] == 255).all()


def test_a_line_of_pixels_stays_a_line():
    assert as_picture(np.zeros((1, 100_000), np.uint8)).pixels.shape == (1, 2048, 4)


def test_hidden_colours_do_not_bleed_when_reducing():
    stripes = np.tile(np.array([[255, 0, 0, 255], [0, 255, 0, 0]], np.uint8), (8, 2500, 1))
    pixels = as_picture(stripes).pixels
    assert (pixels[..., 1] == 0).all() and abs(pixels[..., 3].mean() - 127.5) < 2


@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_huge_pictures_are_refused_from_the_header(reread, side):
    with pytest.raises(MeshFlowError, match="limit is 80 megapixels"):
        reread(png(side, side, 8, 2))


def test_wrong_files_are_explained(reread, tmp_path):
    for data, cause in [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a valid PNG, JPEG or WebP"),
        (encoded("BMP"), "not a valid PNG, JPEG or WebP"),
        (png(2, 2, 8, 0, np.zeros((2, 2), np.uint8)), "only 2 by 2"),
    ]:
        with pytest.raises(MeshFlowError, match=cause):
            reread(data)
    with pytest.raises(MeshFlowError, match="it is a folder"):
        read_picture(tmp_path)
    with pytest.raises(MeshFlowError, match="No such file"):
        as_picture(str(tmp_path / "missing.png"))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_damage_gives_a_picture_or_a_one_line_error(reread, kind):
    data, random = encoded(kind), np.random.default_rng(0)
    for length in random.integers(1, len(data) - 40, 20):
        with pytest.raises(MeshFlowError, match=r"damaged|not a valid"):
            reread(data[:length])
    for _ in range(60):
        damaged = bytearray(data)
        damaged[random.integers(200)] = random.integers(256)
        try:
            assert reread(bytes(damaged)).shape[2] == 4
        except MeshFlowError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("channels", [0, [0], [0, 3], [0, 1, 2], [0, 1, 2, 3]])
@pytest.mark.parametrize(
    ("kind", "scale"), [("u1", 1), ("u2", 257), (">u2", 257), ("f2", 1 / 255), ("f8", 1 / 255)]
)
def test_arrays(channels, kind, scale):
    array = (RGBA.astype(float) * scale).astype(kind)[::-1, :, channels]
    assert (as_picture(array).pixels[..., channels] == RGBA[::-1, :, channels]).all()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (COLOURS.astype(float), "0 to 1, not 30 to 200"),
        (np.full((8, 8), np.nan), "not nan"),
        (COLOURS.astype(np.int64), "not int64"),
        (COLOURS.transpose(2, 0, 1), r"not \(3, 64, 96\)"),
        (np.zeros(100, np.uint8), "shape"),
        (np.zeros((0, 8, 3), np.uint8), "shape"),
        (None, "not NoneType"),
    ],
)
def test_wrong_sources_are_explained(source, cause):
    with pytest.raises(MeshFlowError, match=cause):
        as_picture(source)


def test_the_callers_image_is_neither_changed_nor_shared():
    image = Image.fromarray(RGBA)
    image.getexif()[0x0112] = 6
    picture = as_picture(image)
    assert picture.pixels.shape == (96, 64, 4) and as_picture(picture) is picture
    assert image.getexif()[0x0112] == 6 and (np.array(image) == RGBA).all()
    assert not np.shares_memory(as_picture(RGBA).pixels, RGBA)


def test_over_white_blends_every_value_exactly():
    value, alpha = np.mgrid[:256, :256]
    picture = Picture(np.dstack([value, value, value, alpha]).astype(np.uint8))
    expected = np.round(value * alpha / 255 + 255 - alpha)
    assert (picture.over_white() == expected[..., None]).all()
    with pytest.raises(MeshFlowError, match="as_picture"):
        Picture(COLOURS)
