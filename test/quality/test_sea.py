import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa import InputError
from vif_saa.quality.sea import class_iou, match_classes, mean_iou

MODEL = ["sky", "person", "vehicle", "water"]
SYNONYMS = {"person": ["pedestrian"], "vehicle": ["car", "bus"]}
DATA_SET = {1: "Car", 2: "pedestrian", 3: "bus", 4: "pole"}
TRUTH = np.uint8([[1, 3, 2, 2, 0, 4, 255]])
PREDICTED = np.uint8([[2, 2, 1, 0, 1, 2, 1]])


def test_dense_labels_ignore_what_the_segmenter_cannot_name():
    shared = match_classes(DATA_SET, MODEL, SYNONYMS)
    assert shared.names == ("person", "vehicle")
    assert class_iou(shared.confusion(TRUTH, PREDICTED)).tolist() == [1 / 2, 1]


def test_sparse_labels_count_false_alarms():
    shared = match_classes(DATA_SET, MODEL, SYNONYMS, sparse=True)
    assert class_iou(shared.confusion(TRUTH, PREDICTED)).tolist() == [1 / 3, 2 / 3]


def test_the_papers_scripts_drop_unscored_predictions():
    shared = match_classes(DATA_SET, MODEL, SYNONYMS)
    assert mean_iou(shared.confusion(TRUTH, PREDICTED, drop_unscored=True)) == 1


def test_a_finer_segmenter_is_scored_on_the_coarse_class():
    synonyms = {"car": ["vehicle"], "bus": ["vehicle"]}
    shared = match_classes({1: "vehicle"}, ["car", "bus"], synonyms)
    assert shared.names == ("vehicle",)
    assert mean_iou(shared.confusion(np.uint8([[1, 1]]), np.uint8([[0, 1]]))) == 1


def test_a_class_of_the_same_name_beats_a_synonym():
    shared = match_classes(["car", "bus"], ["car", "bus"], {"car": ["bus"]})
    assert shared.names == ("car", "bus")


def test_predictions_are_resized_and_absent_classes_skipped():
    shared = match_classes(MODEL, MODEL)
    small = np.uint8([[0, 2]])
    confusion = shared.confusion(small.repeat(3, 0).repeat(3, 1), small)
    np.testing.assert_equal(class_iou(confusion), [1, np.nan, 1, np.nan])
    assert mean_iou(confusion) == 1
    assert np.isnan(mean_iou(0 * confusion))


@given(st.integers(0, 999))
def test_summed_matrices_give_the_iou_of_all_pixels(seed):
    truth, predicted = np.random.default_rng(seed).integers(4, size=(2, 3, 6, 8))
    shared = match_classes(MODEL, MODEL)
    confusion = sum(map(shared.confusion, truth, predicted))
    masks = [(truth == index, predicted == index) for index in range(4)]
    assert class_iou(confusion).tolist() == [(a & b).sum() / (a | b).sum() for a, b in masks]


def test_unusable_input_is_refused():
    with pytest.raises(InputError, match="knows none of the classes pole"):
        match_classes({1: "pole"}, MODEL)
    for labels in np.zeros((1, 7, 3), np.uint8), TRUTH / 2, TRUTH.astype(int) + 1:
        with pytest.raises(InputError, match="one channel of ids"):
            match_classes(MODEL, MODEL).confusion(labels, PREDICTED)
