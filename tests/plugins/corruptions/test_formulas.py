"""Each algorithm against a plain version in SciPy, scikit-image or Pillow."""

import io
import math

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage, stats
from skimage.color import hsv2rgb, rgb2hsv

from lpbench_plugins.corruptions import corrupt, elastic, filters, glass, jpeg_step, weather


def one(image: torch.Tensor, name: str, severity: int) -> np.ndarray:
    """[3, H, W] in, [H, W, 3] out."""
    return corrupt(image[None], name, severity)[0].permute(1, 2, 0).numpy().astype(float)


def assert_within_a_level(result: np.ndarray, exact: np.ndarray) -> None:
    """`exact` is from 0 to 1. The bound on the mean tells truncation from rounding."""
    difference = result - np.floor(exact.clip(0, 1) * 255 + 1e-6)
    assert np.abs(difference).max() <= 1
    assert abs(difference.mean()) < 0.1


@pytest.fixture
def photo(photos):
    """uint8 [3, H, W] and the same from 0 to 1 as [H, W, 3]. Not square, to catch swapped axes."""
    image = photos(224, 240)[0]
    return image, image.permute(1, 2, 0).numpy() / 255


def test_gaussian_blur(photo):
    image, x = photo
    assert_within_a_level(one(image, "gaussian_blur", 3), ndimage.gaussian_filter(x, (3, 3, 0), mode="nearest"))


@pytest.mark.parametrize(("severity", "radius", "window"), [(2, 4, 1), (4, 8, 1), (5, 10, 2)])
def test_defocus_blur(photo, severity, radius, window):
    image, x = photo
    offsets = np.arange(-max(8, radius), max(8, radius) + 1)
    disc = np.hypot(offsets[:, None], offsets) <= radius
    kernel = ndimage.gaussian_filter(disc / disc.sum(), 0.5, radius=window, mode="mirror")
    exact = ndimage.correlate(x, kernel[..., None], mode="mirror")
    assert_within_a_level(one(image, "defocus_blur", severity), exact)


def test_zoom_blur(photo):
    image, x = photo
    total = x.copy()
    for factor in 1 + 0.03 * np.arange(11):
        rows, columns = (math.ceil(n / factor) for n in (224, 240))
        crop = x[(224 - rows) // 2 :, (240 - columns) // 2 :][:rows, :columns]
        big = np.dstack([ndimage.zoom(crop[..., c], factor, order=1, mode="nearest") for c in range(3)])
        total += big[(big.shape[0] - 224) // 2 :, (big.shape[1] - 240) // 2 :][:224, :240]
    assert_within_a_level(one(image, "zoom_blur", 5), total / 12)


@pytest.mark.parametrize("degrees", [-135, -90, -20, 0, 45])
def test_streak(photos, degrees):
    image = photos(20, 33)[0].numpy()
    weights = stats.norm.pdf(np.arange(25), scale=5)
    exact = np.zeros(image.shape)
    for i, weight in enumerate(weights / weights.sum()):
        down, across = (math.ceil(i * f(math.radians(degrees)) - 0.5) for f in (math.sin, math.cos))
        exact += weight * ndimage.shift(image, (0, -down, -across), order=0, mode="nearest")
    assert np.abs(filters.streak(image, 12, 5, degrees) - exact).max() < 0.55


@pytest.mark.parametrize("reach", [1, 2, 4])
def test_glass_chains_match_a_pixel_loop(reach):
    rng, side = np.random.default_rng(reach), 30
    looped, jumps = np.arange(side**2).reshape(side, side), np.zeros((side, side), int)
    for row in range(side - reach, reach, -1):
        for column in range(side - reach, reach, -1):
            down, across = rng.integers(-reach, reach, 2)
            looped[row, column] = looped[row + down, column + across]
            jumps[row, column] = down * side + across
    assert np.array_equal(glass.sources(jumps.ravel()), looped.ravel())


@pytest.mark.parametrize("sigma", [0.96, 2.44, 19.5, 170.8])
def test_elastic_smoothing(sigma):
    fields = np.random.default_rng(0).uniform(-1, 1, (2, 45, 64)).astype(np.float32)
    exact = ndimage.gaussian_filter(fields, (0, sigma, sigma), mode="reflect", truncate=3)
    assert np.abs(elastic.smooth(fields, sigma) - exact).max() < 1e-6


def test_plasma_is_smooth_and_has_no_seam():
    cloud = weather.plasma(np.random.default_rng(0), 64, 2)
    assert (cloud.shape, cloud.min(), cloud.max()) == ((64, 64), 0, 1)
    for axis in (0, 1):
        assert np.abs(cloud - np.roll(cloud, 1, axis)).max() < 0.1


@pytest.mark.parametrize(
    ("name", "severity", "channel", "factor", "offset"),
    [("brightness", 3, 2, 1, 0.3), ("saturate", 1, 1, 0.3, 0), ("saturate", 4, 1, 5, 0.1)],
)
def test_hsv_edits(photo, name, severity, channel, factor, offset):
    image, x = photo
    assert (x.max(axis=2) == 0).any(), "the photo must have black pixels, which have no hue"
    hsv = rgb2hsv(x)
    hsv[..., channel] = (hsv[..., channel] * factor + offset).clip(0, 1)
    assert_within_a_level(one(image, name, severity), hsv2rgb(hsv))


def test_saturate_tints_grey_red():
    assert (one(torch.full((3, 224, 224), 128, dtype=torch.uint8), "saturate", 5) == (128, 102, 102)).all()


def test_contrast(photo):
    image, x = photo
    assert_within_a_level(one(image, "contrast", 2), 0.3 * x + 0.7 * x.mean(axis=(0, 1)))


def test_pixelate_and_jpeg_are_pillows(photo):
    image, _ = photo
    picture = Image.fromarray(image.permute(1, 2, 0).numpy())

    def saved(**options):
        file = io.BytesIO()
        picture.save(file, "JPEG", **options)
        return Image.open(file)

    coarse = picture.resize((96, 89), Image.Resampling.BOX).resize((240, 224), Image.Resampling.BOX)
    assert np.array_equal(one(image, "pixelate", 3), coarse)
    assert np.array_equal(one(image, "jpeg_compression", 5), saved(quality=7))
    assert np.array_equal(jpeg_step(image[None])[0].permute(1, 2, 0), saved(quality=85, optimize=True))


@pytest.mark.parametrize(
    ("name", "below"),  # below(y): the chance that noise takes 100/255 to under y, at severity 2
    [
        ("gaussian_noise", lambda y: stats.norm.cdf(y, 100 / 255, 0.12)),
        ("speckle_noise", lambda y: stats.norm.cdf(y, 100 / 255, 0.2 * 100 / 255)),
        ("shot_noise", lambda y: stats.poisson.cdf(np.ceil(25 * y - 1e-9) - 1, 25 * 100 / 255)),
        ("impulse_noise", lambda y: 0.03 + 0.94 * (y > 100 / 255)),
    ],
)
def test_noise_has_its_distribution_in_each_channel_independently(name, below):
    noisy = one(torch.full((3, 400, 400), 100, dtype=torch.uint8), name, 2).astype(int)
    seen = np.bincount(noisy.ravel(), minlength=256).cumsum()[:255] / noisy.size
    assert np.abs(seen - below(np.arange(1, 256) / 255)).max() < 0.003
    assert np.abs(np.corrcoef(noisy.reshape(-1, 3).T) - np.eye(3)).max() < 0.01
