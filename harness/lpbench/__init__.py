"""Benchmark any timm backbone against its log-polar twin. Importing this package does not import torch."""

from lpbench.contracts.backbone import Backbone
from lpbench.contracts.component import Component, Size, hookimpl
from lpbench.contracts.dataset import Batch, Catalog, Dataset, Photo, Sample
from lpbench.errors import UserError, suggest

__all__ = ["Backbone", "Batch", "Catalog", "Component", "Dataset", "Photo", "Sample", "Size", "UserError", "hookimpl", "suggest"]
