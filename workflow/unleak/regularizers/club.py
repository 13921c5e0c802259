"""vCLUB (Cheng et al. 2020): it bounds mutual information only while q is close to p(s|z)."""

from torch import Tensor

from unleak.regularizers.adversary import Adversary


def club_bound(log_q: Tensor, s: Tensor) -> Tensor:
    """E log q(s|z) − E log q(an independent s|z), from log q(·|z) (n, K)."""
    return log_q.gather(1, s[:, None]).mean() - log_q.mean(dim=0)[s].mean()


class Club(Adversary):
    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        return club_bound(self.classifier(z).log_softmax(dim=1), s)
