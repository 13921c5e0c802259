import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from unleak.auditing.predictions import is_collapsed
from unleak.training.evaluation import Evaluation, Selector

scores = st.integers(50, 60).map(lambda percent: percent / 100)


def select(run, margin, selection="validation"):
    selector = Selector(margin, selection)
    for step, (accuracy, leakage) in enumerate(run):
        selector.offer(Evaluation(step, accuracy, leakage, None), lambda step=step: step)
    return selector.selected()


def test_an_untrained_encoder_does_not_win():
    run = [(0.50, 0.50), (0.74, 0.58), (0.75, 0.63), (0.745, 0.60)]
    assert select(run, margin=0.02)[1] == 1
    assert select(run, margin=0)[1] == 2


@settings(max_examples=200)
@given(st.lists(st.tuples(scores, scores), min_size=1, max_size=12), st.sampled_from([0, 0.025]))
def test_the_least_leaky_step_within_the_margin_keeps_its_own_state(run, margin):
    evaluation, state = select(run, margin)
    best = max(accuracy for accuracy, _ in run)
    assert evaluation.validation_accuracy >= best - margin
    assert evaluation.quick_leakage == min(leak for score, leak in run if score >= best - margin)
    assert state == evaluation.step
    within = [step for step, (score, _) in enumerate(run) if score >= best - margin]
    assert select(run, margin, "latest")[1] == within[-1]


def test_a_model_no_better_than_the_commonest_label_is_collapsed():
    labels = np.repeat([0, 1], [800, 200])
    assert is_collapsed(labels, np.zeros(1000, int))
    assert is_collapsed(labels, np.repeat([0, 1], [995, 5]))
    assert not is_collapsed(labels, np.repeat([0, 1], [900, 100]))
