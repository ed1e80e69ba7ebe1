"""The torch modules that plugins build on."""

from lpbench.nn.body import Body
from lpbench.nn.folding import fold_batch_norm
from lpbench.nn.network import Network
from lpbench.nn.objective import Classification, Objective
from lpbench.nn.sampler import GridSampler

__all__ = ["Body", "Classification", "GridSampler", "Network", "Objective", "fold_batch_norm"]
