"""Training under skorch: the net, its data set and iterator, checkpoints and accelerators."""

from ._checkpoint import Checkpointer as Checkpointer
from ._checkpoint import identity_of as identity_of
from ._dataset import DiagramDataset, DiagramIterator
from ._dataset import ScaledDataset as ScaledDataset
from ._input_map import InputMap as InputMap
from ._input_map import read_input as read_input
from ._losses import LOSSES as LOSSES
from ._net import PerslayClassifierNet as PerslayClassifierNet
from ._net import PerslayNet as PerslayNet
from ._net import PerslayRegressorNet as PerslayRegressorNet
from ._net import Plan as Plan
from ._net import given_keywords as given_keywords
from ._progress import EpochBar as EpochBar
from ._progress import noting_interrupts as noting_interrupts
from ._runtime import fixed_threads as fixed_threads
from ._runtime import resolve_device as resolve_device
from ._runtime import seeded_globally as seeded_globally
from ._snapshot import Resume as Resume
from ._snapshot import load_arrays as load_arrays
from ._snapshot import momentum_of as momentum_of
from ._snapshot import plain_history as plain_history
from ._snapshot import state_arrays as state_arrays

# What the manual shows. The other names are for the rest of the package.
__all__ = ["DiagramDataset", "DiagramIterator"]
