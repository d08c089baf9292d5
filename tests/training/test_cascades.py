from dataclasses import replace

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import changed, train

from rcov.datasets.benchmark import backgrounds
from rcov.datasets.synthetic import generate_synthetic
from rcov.descriptors.encoding import Encoding
from rcov.descriptors.feature_maps import paper
from rcov.descriptors.tables import Layout
from rcov.detect.scan import score_patches
from rcov.errors import InputError
from rcov.kernels import threads
from rcov.training import screening
from rcov.training.job import Background
from rcov.training.mining import NegativePool
from rcov.training.settings import Levels, Mining, Soft
from rcov.training.thresholds import level_threshold, soft_thresholds


def assert_same_cascade(a, b):
    for name in ("subwindows", "base_points", "functions", "stage_sizes", "thresholds"):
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
    *_, resumed = train(synthetic.train, settings, start=history[1])
    assert_same_cascade(resumed.classifier, history[-1].classifier)


@pytest.mark.parametrize(
    ("chart", "tables"),
    [
        ("identity-tangent", {"boosting": {"weak_learner": "lda", "loss": "gentle"}}),
        ("flattened", {"boosting": {"weak_learner": "stump"}}),
        ("mean-tangent", {"boosting": {"weak_learner": "svm", "loss": "ada"}}),
        ("log-cholesky", {"descriptor": {"means": True}, "soft": {"learners": (12,), "floor": -1}}),
        ("mean-tangent", {"descriptor": {"features": ("paper", "colour"), "means": True}}),
        ("log-cholesky", {"descriptor": {"features": ("coarse", "chroma"), "means": True}}),
    ],
)
def test_each_learner_of_any_kind_matches_float64(settings, chart, tables):
    data = generate_synthetic(40, colour=True)
    cascade = train(data.train, changed(settings, **tables), chart)[-1].classifier
    patches = np.array([cascade.layout.centred_patch(crop) for crop in data.test_positives[:12]])
    exact = np.array([naive.learner_outputs(cascade, patch) for patch in patches]).cumsum(1)
    ones, floors = np.ones(exact.shape[1], np.int64), np.full(exact.shape[1], -99, np.float32)
    summed = replace(cascade, soft=True, stage_sizes=ones, thresholds=floors)
    gaps = abs(score_patches(summed, patches) - 99 - exact[:, -1])
    assert exact[:, -1].std() > 0.5
    assert np.quantile(gaps, 0.75) < 0.1  # rounding may tip a window over a learner's step


@pytest.mark.parametrize("tables", [{}, {"soft": {"learners": (12,), "floor": -1}}])
def test_scores_are_equation_27s_margin_or_say_how_far_a_window_got(
    synthetic, settings, street, tables
):
    cascade = train(synthetic.train, changed(settings, **tables))[-1].classifier
    patches = [cascade.layout.centred_patch(crop) for crop in synthetic.test_positives[:10]]
    patches += [cascade.layout.patch(street[None], 100, x) for x in range(0, 260, 13)]
    scores = score_patches(cascade, np.array(patches))
    assert scores.min() < -1 < 0 < scores.max()
    assert_allclose(scores, [naive.cascade_score(cascade, patch) for patch in patches], atol=3e-2)


def test_training_stops_if_the_scanner_disagrees_with_the_booster(synthetic, settings, monkeypatch):
    programs = Encoding._programs.func
    monkeypatch.setattr(Encoding, "_programs", property(lambda e: programs(e) * [1, 1, 0, 1, 1]))
    with pytest.raises(InputError, match=r"scanner's scores differ.*mean_tangent"):
        train(synthetic.train, settings)


def test_screening_finds_nearly_the_best_of_the_candidates(synthetic, settings, monkeypatch):
    ranks, ranked = [], screening.ranked

    def spied(booster, regions, scores, *rest):
        order = ranked(booster, regions, scores, *rest)
        best = min(booster.candidates(scores, regions), key=lambda each: each.loss)
        ranks.append(order.index(best.learner.region))
        return order

    monkeypatch.setattr(screening, "ranked", spied)
    tables = {"boosting": {"subwindows": 40, "finalists": 4}, "mining": {"negatives": 4000}}
    train(synthetic.train, changed(settings, levels={"count": 2}, **tables))
    assert len(ranks) > 4
    assert np.mean(np.less(ranks, 4)) > 0.85


def test_training_ends_early_and_says_why(synthetic, settings):
    few = replace(
        synthetic.train,
        backgrounds=backgrounds([synthetic.train.backgrounds[0].read()[:, :136, :72]]),
    )
    *_, last = train(few, settings, "flattened")
    assert last.ended == "no negative windows remain"
    with pytest.raises(InputError, match="room for a window"):
        train(replace(few, backgrounds=backgrounds([np.zeros((1, 9, 9), np.uint8)])), settings)


def test_a_level_that_rejects_nothing_is_refused(synthetic, settings):
    blank = np.zeros((1, 128, 64), np.uint8)
    same = replace(synthetic.train, positives=[blank] * 20, backgrounds=backgrounds([blank]))
    with pytest.raises(InputError, match="rejects nothing"):
        train(same, settings)


def test_a_soft_cascade_resumes_and_separates_the_classes(synthetic, settings):
    soft = settings.model_copy(
        update={"soft": Soft(learners=(4, 12), kept_negatives=600, decoys=0.5)}
    )
    first, last = train(synthetic.train, soft)
    (resumed,) = train(synthetic.train, soft, start=first)
    assert_same_cascade(resumed.classifier, last.classifier)
    assert last.classifier.stages == 12
    assert last.levels[-1].detection_rate > 0.98


def test_soft_thresholds_give_up_no_more_than_allowed(rng):
    traces = rng.normal(0.1, 1, (50, 1000)).cumsum(0)
    thresholds = soft_thresholds(traces, Soft(lost_positives=0.05, floor=100))
    assert 0.95 <= (thresholds < traces.T).all(1).mean() < 0.96


def test_no_negative_is_taken_from_a_labelled_or_ignored_box(rng):
    image = np.zeros((1, 200, 300), np.uint8)
    image[:, 40:120, 30:70] = image[:, 20:180, 180:290] = 255
    photo = Background(image.view, np.array([[30, 40, 70, 120]]), np.array([[180, 20, 290, 180]]))
    pool = NegativePool(
        [photo], Layout(80, 40, 4, (paper,)), Mining(max_overlap=0.1), (0, 0, 40, 80)
    )
    patches = pool.sample(10**6, rng)
    assert len(patches) == len(pool) > 100
    assert patches.mean((1, 2, 3)).max() < 0.25 * 255


def test_a_pass_starts_with_the_learners_that_it_inherits(synthetic, settings):
    soft = {"learners": (6, 12), "kept_negatives": 600, "inherited": 0.5}
    first, last = (each.classifier for each in train(synthetic.train, changed(settings, soft=soft)))
    assert_array_equal(last.functions[:3], first.functions[:3])
    assert (last.functions[3] != first.functions[3]).any() and last.stages == 12


def test_soft_thresholds_reach_their_floor_over_the_ramp():
    thresholds = soft_thresholds(np.full((6, 100), 5.0), Soft(floor=-2, ramp=4))
    assert_allclose(thresholds, [-0.5, -1, -1.5, -2, -2, -2])


def test_heavier_positives_raise_the_scores(synthetic, settings):
    def mean_output(weight):
        tables = {"levels": {"count": 1}, "boosting": {"positive_weight": weight}}
        cascade = train(synthetic.train, changed(settings, **tables))[-1].classifier
        patches = [cascade.layout.centred_patch(crop) for crop in synthetic.test_positives]
        return cascade.outputs(np.array(patches))[0].mean()

    assert mean_output(4) > mean_output(1) > mean_output(0.25)
