"""One seed of faces_curriculum as a private script would do it. It prints its seconds last.

It needs torch, timm, scikit-image, imagecorruptions-imaug and lpbench (only to export the faces).
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from imagecorruptions import corrupt, get_corruption_names
from PIL import Image
from skimage.transform import warp_polar
from torch.utils.data import DataLoader, Subset
from torchvision import datasets
from torchvision.transforms import v2

from lpbench_plugins.datasets.orl_faces import OrlFaces

SQUARE = v2.Compose([v2.Resize(128), v2.CenterCrop(128)])
NORMALISE = v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def export_faces(folder):
    catalog = OrlFaces().catalog()
    for split, samples in catalog.splits.items():
        for index, sample in enumerate(samples):
            path = folder / split / f"{sample.label:02}" / f"{index}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(catalog.read(sample).pixels).save(path)


def prepare(image, polar, change):
    image = change(SQUARE(image))
    if polar:
        pixels = warp_polar(np.asarray(image), radius=64, output_shape=(64, 64), scaling="log", channel_axis=-1)
    else:
        pixels = np.asarray(image.resize((64, 64), Image.Resampling.BILINEAR)) / 255
    return NORMALISE(torch.from_numpy(pixels).permute(2, 0, 1).float())


def loader(folder, polar, change, classes=40, **options):
    data = datasets.ImageFolder(folder, partial(prepare, polar=polar, change=change))
    return DataLoader(Subset(data, [i for i, label in enumerate(data.targets) if label < classes]), **options)


@torch.no_grad()
def accuracy(model, batches):
    return torch.cat([model.eval()(views).argmax(1) == labels for views, labels in batches]).float().mean()


def corrupted(image, name, severity):
    return Image.fromarray(corrupt(np.asarray(image), severity, name))


def one_arm(folder, polar):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=40)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    for classes, sigma in zip((4, 8, 16, 32, 40), (3.2, 1.6, 0.8, 0.4, 0), strict=True):
        blur = v2.GaussianBlur(2 * round(3 * sigma) + 1, sigma) if sigma else v2.Identity()
        augment = v2.Compose([v2.RandomHorizontalFlip(), v2.RandomAffine(0, (0.04, 0.04)), blur])
        for _ in range(8):
            for views, labels in loader(folder / "train", polar, augment, classes, batch_size=32, shuffle=True):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model.train()(views)[:, :classes], labels).backward()
                optimizer.step()
            accuracy(model, loader(folder / "val", polar, blur, classes, batch_size=64))
    turn = partial(v2.functional.affine, translate=[0, 0], shear=[0], interpolation=v2.InterpolationMode.BILINEAR)
    changes = [partial(turn, angle=a, scale=s) for a in range(0, 181, 45) for s in (1, 0.875, 0.75, 0.625, 0.5)]
    changes += [partial(corrupted, name=n, severity=s) for n in get_corruption_names("all") for s in range(1, 6)]
    return [accuracy(model, loader(folder / "test", polar, change, batch_size=64)) for change in changes]


if __name__ == "__main__":
    export_faces(Path(sys.argv[1]))
    start = time.perf_counter()
    for polar in (False, True):
        print(f"upright accuracy {one_arm(Path(sys.argv[1]), polar)[0]:.3f}")
    print(time.perf_counter() - start)
