"""How strong the corruptions are: at the authors' sizes, and by the rule for other sizes."""

import pytest
import torch
from torch.nn.functional import interpolate

from lpbench import UserError
from lpbench_plugins.corruptions import corrupt, describe_constants, jpeg_step, uses_jpeg_step

# RMSE in grey levels of the authors' scripts on the same three photos, before the JPEG step.
KNOWN = [
    (32, "motion_blur", 3, 23.14),
    (32, "frost", 2, 48.45),
    (32, "elastic_transform", 3, 33.25),
    (32, "gaussian_blur", 5, 16.57),
    (32, "spatter", 3, 19.4),
    (64, "glass_blur", 4, 24.12),
    (64, "snow", 4, 77.43),
    (64, "fog", 3, 39.7),
    (224, "snow", 2, 73.92),
    (224, "frost", 5, 88.71),
    (224, "elastic_transform", 5, 33.73),
    (224, "spatter", 2, 15.41),
    (224, "spatter", 5, 35.65),
]


def rmse(images: torch.Tensor, name: str, severity: int, draws: int, viewed_at: int | None = None) -> float:
    images = images.repeat(draws, 1, 1, 1)
    change = corrupt(images, name, severity).float() - images
    if viewed_at:
        change = interpolate(change, viewed_at, mode="area")
    return change.square().mean((1, 2, 3)).sqrt().mean().item()


@pytest.mark.parametrize(("side", "name", "severity", "known"), KNOWN)
def test_strength_is_the_authors(photos, side, name, severity, known):
    assert rmse(photos(side), name, severity, 10 if side == 224 else 40) == pytest.approx(known, rel=0.1)


@pytest.mark.parametrize(("side", "deviation"), [(28, 0.08), (32, 0.08), (64, 0.12), (128, 0.18)])
def test_small_images_get_the_small_sets_noise(side, deviation):
    grey = torch.full((1, 3, side, side), 128, dtype=torch.uint8)
    assert rmse(grey, "gaussian_noise", 3, 10) == pytest.approx(255 * deviation, rel=0.03)


@pytest.mark.parametrize(
    "name",
    ["defocus_blur", "glass_blur", "motion_blur", "gaussian_blur", "elastic_transform", "snow", "spatter"],
)
def test_lengths_follow_the_picture(photos, name):
    small, base, large = (rmse(photos(side), name, 4, 2, viewed_at=32) for side in (128, 224, 448))
    assert small == pytest.approx(base, rel=0.15)
    assert large == pytest.approx(base, rel=0.15)


@pytest.mark.parametrize(("side", "base"), [(1, 32), (45, 32), (46, 64), (119, 64), (120, 224), (448, 224)])
def test_other_sizes_take_the_nearest_set(side, base):
    assert f"constants for {base} px, with blurs, warps and weather scaled by {side}/{base}" in describe_constants(side)
    assert uses_jpeg_step(side) == (base != 32)


def test_the_authors_sizes_are_not_scaled():
    assert all(describe_constants(side).endswith(f"constants for {side} px.") for side in (32, 64, 224))
    with pytest.raises(UserError, match="at least 1"):
        describe_constants(0)


def test_the_jpeg_step_is_separate_and_softens_noise(photos):
    clean = photos(224)
    noisy = corrupt(clean, "gaussian_noise", 3)
    assert 0.7 < (jpeg_step(noisy).float() - clean).norm() / (noisy.float() - clean).norm() < 0.8
