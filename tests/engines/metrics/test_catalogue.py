"""What every named metric must keep true."""

import numpy as np
import pytest

import tanglewood as tw
from tanglewood._engines.metrics.catalogue import COORDINATE_METRICS, make_metric
from tanglewood._runtime.workers import Workers


@pytest.mark.parametrize("name", COORDINATE_METRICS)
def test_costs_with_one_root_have_one_level_and_levels_never_fall(name):
    rows = np.random.default_rng(0).random((60, 2))
    metric = make_metric(rows, name, Workers(1))
    a, b = np.int32(np.triu_indices(len(rows), 1))
    costs = np.sort(metric.pairs(a, b))
    snapped = np.sqrt(costs) ** 2 if metric.is_rooted else costs
    assert np.array_equal(metric.to_levels(snapped), metric.to_levels(costs))
    assert (np.diff(metric.to_levels(costs)) >= 0).all()


@pytest.mark.parametrize("name", ["great_circle", "haversine", "bits"])
def test_a_metric_that_scipy_lacks_refuses_parameters_by_name(name):
    with pytest.raises(ValueError, match=f"metric_params has no meaning for {name}"):
        tw.from_points(np.eye(2, dtype=np.uint8), metric=name, metric_params={"w": [1, 2]})
