"""A model's prediction of every arm's reward in each row, made without having seen that row."""

import copy
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.problem.log import Log
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Vector
from bbw_gym.support.randomness import seeded_globals, stream

FOLDS = 5
MIN_ROWS = 10  # an arm with fewer rows to learn from is predicted by the mean of all arms


class Ridge:
    """A linear regression on standardised features, whose slopes are drawn towards 0."""

    def fit(self, features: Matrix, rewards: Vector) -> None:
        self.centre, self.level = features.mean(axis=0), rewards.mean()
        centred = features - self.centre
        gram = centred.T @ centred
        variances = np.where(np.ptp(features, axis=0) > 0, gram.diagonal() / len(rewards), 1.0)
        penalty = np.diag(features.shape[1] * variances)
        self.slopes = np.linalg.solve(gram + penalty, centred.T @ (rewards - self.level))

    def predict(self, features: Matrix) -> Any:
        return self.level + (features - self.centre) @ self.slopes


def checked_model(model: Any) -> Any:
    """The regressor that ``reward_model=`` stands for."""
    if isinstance(model, str):
        checks.one_of("reward_model", model, ["linear"])
        return Ridge()
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise TypeError(f'reward_model is "linear" or an object with fit and predict: {model!r}')
    return model


def cross_fitted(model: Any, log: Log, features: Matrix, arms: int, seed: int) -> Matrix:
    """Rows x arms. For each arm and fold, a copy of the model learns from the other folds."""
    rows = len(log.arms)
    checks.cells("the predicted rewards", rows, arms)
    if not features.shape[1]:
        raise ValueError("reward_model needs the log's features; name their columns with features=")
    folds, predictions = stream("folds", seed).permutation(rows) % FOLDS, np.empty((rows, arms))
    rows_of_arms: Any = pd.Series(log.arms).groupby(log.arms).indices
    for fold in range(min(FOLDS, rows)):
        is_held = folds == fold
        held = features[is_held]
        predictions[is_held] = log.rewards[~is_held].sum() / max(1, np.sum(~is_held))
        for arm, own in rows_of_arms.items():
            if len(known := own[~is_held[own]]) >= MIN_ROWS:
                with seeded_globals(seed):
                    (fitted := copy.deepcopy(model)).fit(features[known], log.rewards[known])
                    predictions[is_held, arm] = np.ravel(fitted.predict(held))
    if not np.isfinite(predictions).all():
        raise ValueError("reward_model predicted a reward that is not a finite number")
    return predictions.clip(log.rewards.min(), log.rewards.max(), out=predictions)
