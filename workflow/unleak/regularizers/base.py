"""What every regulariser provides."""

from torch import Tensor, nn


class Penalty(nn.Module):
    """`penalty(z, s)` is a scalar that is low where embeddings (n, d) hide an attribute (n,).

    Built as `Penalty(settings)`.
    """

    sorts_rows_on_host = False
    """Whether `s` and `label` should come on the CPU, lest reading them wait for a GPU."""

    def __init__(self, settings: object = None) -> None:
        super().__init__()
        self.skipped = 0
        """Batches in which nothing could be compared, so that the penalty was 0."""
        self.partial = 0
        """Batches in which some rows had to be left out of the comparison."""

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        raise NotImplementedError


class LearnedPenalty(Penalty):
    """A penalty with networks of its own. Built as `Penalty(settings, width, values)`."""

    def fitting_losses(self, z: Tensor, s: Tensor) -> dict[str, Tensor]:
        """What its networks minimise in the inner loop. Each loss reaches one network only."""
        raise NotImplementedError


class NoPenalty(Penalty):
    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        return z.new_zeros(())
