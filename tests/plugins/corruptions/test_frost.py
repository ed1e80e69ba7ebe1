import numpy as np
import pytest
import torch
from PIL import Image

from lpbench import UserError
from lpbench_plugins.corruptions import corrupt


def frosted(folder, height=224, width=224, count=1):
    """Severity 1 on black, which at 224 px leaves 0.4 of the frost."""
    return corrupt(torch.zeros(count, 3, height, width, dtype=torch.uint8), "frost", 1, frost_photos=folder)


def test_generated_frost_is_a_bluish_texture():
    layers = frosted(None, count=20).float()
    red, green, blue = layers.mean((0, 2, 3))
    assert red < green < blue
    assert layers.diff(dim=3).abs().mean((1, 2, 3)).min() > 1


def test_every_photo_is_used_whatever_its_size(tmp_path):
    Image.new("RGB", (600, 400), (200, 100, 0)).save(tmp_path / "large.png")
    Image.new("L", (7, 2), 50).save(tmp_path / "tiny.png")
    (tmp_path / "notes.txt").write_text("not a photo")
    colours = frosted(tmp_path, 130, 170, count=12).permute(0, 2, 3, 1).reshape(-1, 3).numpy()
    assert set(map(tuple, colours[::97].tolist())) == {(80, 40, 0), (20, 20, 20)}


def test_a_window_of_the_photo_is_added_unresized(tmp_path):
    pixels = np.random.default_rng(0).integers(52, size=(224, 230, 3), dtype=np.uint8) * 5
    Image.fromarray(pixels).save(tmp_path / "frost.png")
    result = frosted(tmp_path)[0].permute(1, 2, 0)
    assert any(np.array_equal(result, pixels[:, left : left + 224] // 5 * 2) for left in range(7))


def test_a_replaced_photo_is_read_again(tmp_path):
    for side, level in ((50, 100), (300, 200)):
        Image.new("L", (side, side), level).save(tmp_path / "frost.png")
        assert (frosted(tmp_path) == level * 2 // 5).all()


def test_a_bad_folder_is_explained(tmp_path):
    with pytest.raises(UserError, match="is not a folder"):
        frosted(tmp_path / "missing")
    with pytest.raises(UserError, match="no photos"):
        frosted(tmp_path)
    (tmp_path / "broken.jpg").write_bytes(b"nothing")
    with pytest.raises(UserError, match=r"broken\.jpg"):
        frosted(tmp_path)
