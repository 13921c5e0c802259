"""The quick probe that ranks the steps of one training run. It gives no reported figure."""

import numpy as np

from unleak.probes.samples import Sample, balanced_accuracy
from unleak.probes.whitening import Whitening


def quick_leakage(fitting: Sample, validation: Sample) -> float:
    """Balanced accuracy of the nearest class mean in whitened space, which no scaling lowers."""
    whiten = Whitening.fit(fitting.vectors)
    x = whiten(fitting.vectors)
    values = np.unique(fitting.attribute)
    means = np.stack([x[fitting.attribute == value].mean(axis=0) for value in values])
    nearness = whiten(validation.vectors) @ means.T - np.square(means).sum(axis=1) / 2
    return balanced_accuracy(validation.attribute, values[nearness.argmax(axis=1)])
