"""Asking a fitted model, which is anything with scikit-learn's ``predict``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bbw_gym.problem.input_checks import composed
from bbw_gym.support import checks
from bbw_gym.support.axis_labels import in_order, names_of


def ask_model(
    model: Any,
    inputs: Any,
    arms: int,
    arm_names: tuple[str, ...] = (),
    normalise: Callable[[str], str] = composed,
) -> Any:
    """The predictions for the rows of an array or a DataFrame: answers, or rows x arms rewards.

    The model gets a copy of the rows, in the form that it was fitted on. Its columns are found by
    their normalised names, and labelled rewards are put in the order of ``arm_names``, or
    of the actions.
    """
    names, width = getattr(model, "feature_names_in_", None), getattr(model, "n_features_in_", None)
    if isinstance(inputs, np.ndarray):
        inputs = inputs[:, None] if inputs.ndim == 1 and width == 1 else inputs
    elif names is not None:
        present, what = {normalise(n): n for n in inputs.columns}, "column, which a model needs:"
        wanted = [present[checks.one_of(what, normalise(name), present)] for name in names]
        inputs = inputs[wanted].set_axis(list(names), axis=1)
    elif width is not None:
        inputs = inputs.to_numpy()
    predicted = model.predict(inputs.copy())
    if len(labels := names_of(predicted, 1)) > 1:
        actions = tuple(map(str, range(arms)))
        order = arm_names or (actions if set(labels) == set(actions) else ())
        by_label = predicted.T.set_axis(list(map(normalise, labels)))
        predicted = in_order("a prediction", by_label, tuple(map(normalise, order))).T
    predicted = np.asarray(predicted)
    if predicted.shape[:1] != (len(inputs),):
        raise ValueError(f"a model predicts the shape {predicted.shape} for {len(inputs):,} rows")
    if predicted.shape[1:] in ((), (1,)):
        return predicted.ravel()
    rewards = checks.array("a model's predictions", predicted, "observations", "arms")
    if rewards.shape[1] != arms:
        raise ValueError(f"a model predicts {rewards.shape[1]} rewards for {arms} arms")
    return rewards
