from dataclasses import replace

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rcov.datasets.benchmark import backgrounds
from rcov.descriptors.tables import Layout
from rcov.detect.mining import Background, NegativePool
from rcov.detect.scan import score_patches
from rcov.detect.settings import Levels, Mining, Soft
from rcov.detect.thresholds import level_threshold, soft_thresholds
from rcov.detect.training import Trainer
from rcov.errors import InputError
from rcov.kernels import threads


def assert_same_cascade(a, b):
    for name in ("subwindows", "whiteners", "functions", "stage_sizes", "thresholds"):
        assert_array_equal(getattr(a, name), getattr(b, name))


def test_the_threshold_is_the_35th_percentile_negative_once_the_margin_holds():
    negatives, positives = np.linspace(-3, 0, 100, dtype="f"), np.linspace(0, 1, 1000, dtype="f")
    positives[:2] = -9  # the 0.2% that may be lost
    assert level_threshold(positives, negatives, Levels()) == (negatives[34], True)
    threshold, met = level_threshold(positives - 2.5, negatives, Levels())
    assert not met
    assert np.mean(positives - 2.5 > threshold) == 0.998


def test_each_level_keeps_the_people_and_thins_the_pool(history):
    levels = history[-1].levels
    assert len(levels) == 5
    assert all(level.detection_rate >= 0.998 and level.learners <= 8 for level in levels)
    assert all(level.capped or level.rejection_rate >= 0.35 for level in levels)
    assert (np.diff([level.pool for level in levels]) < 0).all()


def test_resuming_on_another_thread_count_gives_the_same_model(
    synthetic, settings, history, monkeypatch
):
    monkeypatch.setattr(threads, "COUNT", 1)
    *_, resumed = Trainer(synthetic.train, "mean-tangent", settings, 0).steps(history[1])
    assert_same_cascade(resumed.cascade, history[-1].cascade)


def test_scores_are_equation_27s_smallest_margin_or_say_how_far_a_window_got(
    synthetic, history, street
):
    cascade = history[-1].cascade
    patches = [cascade.layout.centred_patch(crop) for crop in synthetic.test_positives[:10]]
    patches += [cascade.layout.patch(street, 100, x) for x in range(0, 260, 13)]
    scores = score_patches(cascade, np.array(patches))
    assert scores.min() < -1 < 0 < scores.max()
    for patch, score in zip(patches, scores):
        margins = naive.stage_margins(cascade, patch)
        level = np.argmax(margins <= 0)
        rejected = level - 4 + margins[level] / (1 + abs(margins[level]))
        assert_allclose(score, margins.min() if margins.min() > 0 else rejected, atol=3e-2)


def test_training_ends_early_and_says_why(synthetic, settings):
    few = replace(
        synthetic.train, backgrounds=backgrounds([synthetic.train.backgrounds[0].read()[:136, :72]])
    )
    *_, last = Trainer(few, "flattened", settings, 0).steps()
    assert last.ended == "no negative windows remain"
    with pytest.raises(InputError, match="room for a window"):
        Trainer(
            replace(few, backgrounds=backgrounds([np.zeros((9, 9), np.uint8)])), "hog", settings, 0
        )


def test_a_level_that_rejects_nothing_is_refused(synthetic, settings):
    blank = np.zeros((128, 64), np.uint8)
    same = replace(synthetic.train, positives=[blank] * 20, backgrounds=backgrounds([blank]))
    with pytest.raises(InputError, match="rejects nothing"):
        list(Trainer(same, "mean-tangent", settings, 0).steps())


def test_a_soft_cascade_resumes_and_separates_the_classes(synthetic, settings):
    soft = settings.model_copy(
        update={"soft": Soft(learners=(4, 12), kept_negatives=600, decoys=0.5)}
    )
    first, last = Trainer(synthetic.train, "mean-tangent", soft, 0).steps()
    (resumed,) = Trainer(synthetic.train, "mean-tangent", soft, 0).steps(first)
    assert_same_cascade(resumed.cascade, last.cascade)
    assert last.cascade.stages == 12
    assert last.levels[-1].detection_rate > 0.98


def test_soft_thresholds_give_up_no_more_than_allowed(rng):
    traces = rng.normal(0.1, 1, (50, 1000)).cumsum(0)
    thresholds = soft_thresholds(traces, Soft(lost_positives=0.05, floor=100))
    assert 0.95 <= (thresholds < traces.T).all(1).mean() < 0.96


def test_no_negative_is_taken_from_a_labelled_or_ignored_box(rng):
    image = np.zeros((200, 300), np.uint8)
    image[40:120, 30:70] = image[20:180, 180:290] = 255
    photo = Background(image.view, np.array([[30, 40, 70, 120]]), np.array([[180, 20, 290, 180]]))
    pool = NegativePool(
        [photo], Layout(80, 40, 4, ("paper",)), Mining(max_overlap=0.1), (0, 0, 40, 80)
    )
    patches = pool.sample(10**6, rng)
    assert len(patches) == len(pool) > 100
    assert patches.mean((1, 2)).max() < 0.25 * 255
