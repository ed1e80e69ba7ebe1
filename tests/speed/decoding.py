"""Decoding JPEGs of ImageNet's sizes into an empty cache, against timm's loader with as many workers."""

import gc
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timm.data import create_dataset, create_loader

from fixtures import speeds_against
from lpbench import worker_count
from lpbench.data.cache import clear_cache
from lpbench.data.decoding import Preprocessing
from lpbench.data.photo_cache import PhotoCache
from lpbench_plugins.datasets.image_folder import ImageFolder

# Of a hundred photos, how many have each width and height.
SIZES = {(500, 375): 42, (500, 333): 20, (375, 500): 14, (333, 500): 7, (500, 500): 3, (300, 225): 9}
SIZES |= {(800, 600): 3, (1024, 768): 1, (2048, 1536): 1}
PHOTOS_PER_WORKER, BATCH = 1000, 50
SIDE, CROP = 224, 0.875


def photo_like(rng, width, height):
    """Noise at every scale, as in a natural scene, and with less of it in the colours than in the brightness."""
    planes = np.zeros((3, height, width), np.float32)
    for cell in (1, 2, 4, 8, 16, 32, 64):
        for plane, strength in zip(planes, (4.5 * cell**0.35, *[0.8 * cell**0.5] * 2), strict=True):
            noise = rng.standard_normal((height // cell + 1, width // cell + 1), np.float32)
            plane += strength * np.asarray(Image.fromarray(noise).resize((width, height), Image.Resampling.BILINEAR))
    bands = [Image.fromarray((plane + 128).clip(0, 255).astype(np.uint8)) for plane in planes]
    return Image.merge("YCbCr", bands)


def write_jpegs(folder: Path, count: int) -> Path:
    """A hundred files, and links to them: neither loader gains from photos that repeat."""
    rng, files = np.random.default_rng(0), []
    photos = {size: photo_like(rng, *size) for size in SIZES}
    sizes = rng.permutation([size for size, share in SIZES.items() for _ in range(share)]).tolist()
    for index in range(count):
        files.append(folder / f"{index % 4}/{index}.jpg")
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        if index < len(sizes):
            photos[tuple(sizes[index])].save(files[-1], quality=96, subsampling="4:2:0" if index % 3 == 0 else "4:4:4")
        else:
            os.link(files[index % len(sizes)], files[-1])
    return folder


def timm_loading(photos: Path, device: torch.device):
    """As timm's validate.py loads. Its workers make uint8 batches, whose normalising isn't counted."""
    options = {"interpolation": "bicubic", "crop_pct": CROP, "num_workers": worker_count(), "device": device}
    loader = create_loader(create_dataset("", str(photos)), (3, SIDE, SIDE), BATCH, use_prefetcher=True, **options)
    return lambda: sum(len(labels) for _, labels in loader.loader)


def cache_loading(photos: Path):
    """With the signatures, the checksums and the writing."""
    dataset = ImageFolder(path=photos, crop=CROP, test=1)
    catalog = dataset.catalog()

    def work():
        PhotoCache(dataset, catalog, "photos").load(catalog.splits["test"], Preprocessing(SIDE, CROP, whole=False))

    return work


def empty_cache(wait: float):
    assert clear_cache()[0]
    time.sleep(wait)


def decoding(folder, runtime):
    """A virtual machine may hand memory that has been free for seconds back to its host, and is slow to regain it."""
    photos = write_jpegs(folder / "photos", PHOTOS_PER_WORKER * worker_count())
    kilobytes = np.mean([file.stat().st_size for file in photos.rglob("*.jpg")]) / 1000
    reference, ours = timm_loading(photos, runtime.device), {"": cache_loading(photos)}
    for wait, memory in ((0, "just freed"), (3, "idle for seconds")):
        speed = speeds_against(reference, ours, 4, partial(empty_cache, wait))[""]
        yield (
            f"decoding JPEGs of {kilobytes:.0f} KB to {SIDE} px into memory {memory}, speed against timm's loader",
            speed,
        )
    del reference
    gc.collect()  # ends timm's workers
