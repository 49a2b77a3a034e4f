"""``check_world``: what Gymnasium's ``check_env`` checks, and what runs need beyond that."""

import copy
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Vector
from bbw_gym.worlds.base import World
from bbw_gym.worlds.protocol import playable

LEAST_PLAYS = 200  # of an arm, for its rewards to be set beside its mean


def check_world(env: gym.Env[Any, Any], rounds: int = 10_000) -> None:
    """Raise an ``AssertionError`` that says in plain words what is wrong with a world.

    It plays random actions on a copy of the world. It looks for breaches of Gymnasium's interface,
    an ignored seed, state that outlives a reset, rewards outside their range or off their means,
    accounts that differ from what was played and paid, and a world that cannot go to a worker.

    Args:
        env: The world. Any wrappers around it are left out.
        rounds: The most rounds to play of an episode.

    Raises:
        AssertionError: If the world fails a check. The message says which.
        ValueError: If it does not play single arms, its episode ends early, or an argument is out
            of range.
        TypeError: If it is not one of this library's worlds.

    Examples:
        >>> check_world(gym.make("BBW-MAB-v0"), rounds=100)
    """
    if (problem := playable(env).problem).plays != "arm":
        raise ValueError(f"check_world takes single arms; give {problem.kind} worlds to check_env")
    rounds = min(playable(env).horizon, checks.whole("rounds", rounds, 1))
    with _failing("cannot be sent to a worker"):
        sent = pickle.loads(cloudpickle.dumps(env.unwrapped))
    with _failing("cannot be played"):
        world = copy.deepcopy(env.unwrapped)
        first, again, elsewhere = _play(world, rounds), _play(world, rounds), _play(sent, rounds)
    if not first.matches(elsewhere):
        raise AssertionError(
            "The world ignores its seed: two copies paid differently for the same actions. Draw "
            "only from self.np_random, or from the rng that you are handed."
        )
    if not first.matches(again):
        raise AssertionError(
            "The world keeps state from one episode to the next: a second reset with the same "
            "seed gave other rewards or measures. Clear that state in reset."
        )
    _check_accounts(world, again)
    _check_means(again)
    with _failing("breaks Gymnasium's interface"):
        world.spec = None  # or the checker would make new worlds from it
        world.action_space.seed(0)
        check_env(world, skip_render_check=True, skip_close_check=True)


@contextmanager
def _failing(fault: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"The world {fault}: {type(error).__name__}: {error}") from error


class _Played(NamedTuple):
    actions: Indices
    rewards: Vector
    errors: Vector  # each drawn reward less its mean, as a share of the range
    ended: bool
    curve: Any

    def matches(self, other: "_Played") -> bool:
        same_curve = np.array_equal(self.curve, other.curve, equal_nan=True)
        return same_curve and np.array_equal(self.rewards, other.rewards, equal_nan=True)


def _play(world: Any, rounds: int) -> _Played:
    actions = np.random.default_rng(0).integers(world.problem.arms, size=rounds)
    actions[-1] = (actions[0] + 1) % world.problem.arms  # so that a remembered action shows
    rewards, errors, ended = np.zeros(rounds), np.zeros(rounds), False
    world.reset(seed=0)
    simulator = world.simulator if isinstance(world, World) else None
    for round, action in enumerate(actions.tolist()):
        if ended:
            raise ValueError(f"its episode ended after {round:,} of {world.horizon:,} rounds")
        before = simulator.accounts.reward if simulator else 0.0
        _, rewards[round], terminated, truncated, _ = world.step(action)
        ended = terminated or truncated
        if simulator:
            share = (simulator.accounts.reward - before - simulator.low) / simulator.accounts.span
            errors[round] = share - simulator.means[action]
    return _Played(actions, rewards, errors, ended, world.curve)


def _check_accounts(world: Any, played: _Played) -> None:
    rounds, curve, (low, high) = len(played.actions), played.curve, world.problem.reward_bounds
    faults = {
        f"pays rewards outside its range, ({low:g}, {high:g})": not np.all(
            np.isfinite(played.rewards) & (low <= played.rewards) & (played.rewards <= high)
        ),
        "does not end its episode at the horizon": played.ended != (rounds == world.horizon),
        "miscounts its rounds": not world.round == curve.round[-1] == rounds,
        "miscounts the pulls of its arms": np.sum(world.pulls) != rounds,
        "has measures that are not finite": not np.isfinite(curve).all(),
        "records another reward than it pays": not np.isclose(
            curve.reward[-1], played.rewards.sum(), atol=1e-9 * np.abs(played.rewards).sum()
        ),
    }
    for fault, is_present in faults.items():
        if is_present:
            raise AssertionError(f"The world {fault}.")


def _check_means(played: _Played) -> None:
    """Regret is counted on the means, so noise that shifts them would make it wrong."""
    for arm in np.flatnonzero(np.bincount(played.actions) >= LEAST_PLAYS):
        errors = played.errors[played.actions == arm]
        if abs(errors.mean()) > 0.01 + 6 * errors.std() / np.sqrt(len(errors)):
            raise AssertionError(
                f"The world's noise does not keep the mean: arm {arm} pays {errors.mean():+.1%} of "
                "the reward range off the mean on which regret is counted."
            )
