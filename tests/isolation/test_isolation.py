import copy
import functools
import importlib
import itertools
import pickle
import random
import threading
import tracemalloc
import types
from dataclasses import dataclass, field

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bbw_gym
from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.runs.match import Match
from bbw_gym.experiments.workers.dispatch import play_all
from bbw_gym.isolation.ownership import is_users
from bbw_gym.worlds.vector import make_vec
from helpers import extra

# Each gives a function ``tick`` that counts its calls from 1.
COUNTERS = {
    "closure": "def make(n=0):\n def tick():\n  nonlocal n; n += 1; return n\n return tick\n"
    "tick = make()",
    "default": "def tick(seen=[]): seen.append(0); return len(seen)",
    "keyword": "def tick(*, seen={}): seen[len(seen)] = 0; return len(seen)",
    "attribute": "def tick(): tick.n = getattr(tick, 'n', 0) + 1; return tick.n",
    "global": "n = 0\ndef tick():\n global n; n += 1; return n",
    "class": "class A:\n n = 0\n @classmethod\n def tick(cls): A.n += 1; return cls.n\n"
    "class B(A): pass\ntick = B.tick",
    "method": "n = []\nclass A:\n def count(self): n.append(0); return self.size\n"
    " @property\n def size(self): return len(n)\nclass B(A):\n __slots__ = ()\n"
    " def count(self): return super().count()\ntick = B().count",
    "decorated": "import contextlib\nn = []\n@contextlib.contextmanager\n"
    "def counted(): n.append(0); yield len(n)\ndef tick():\n with counted() as n: return n",
    "large array": "import numpy\nn = numpy.zeros(2**18)\ndef tick(): n[0] += 1; return n[0]",
}


def counter(kind):
    scope = {"__name__": "__main__"}
    exec(COUNTERS[kind], scope)
    return scope["tick"]


class Plays:
    def __init__(self, problem, seed, choose=lambda: 0):
        self.choose = choose

    def act(self, observation):
        return int(self.choose())

    def update(self, action, reward, info=None):
        pass


class Rising:
    calls = []

    def __call__(self, round, means, past_actions):
        self.calls.append(round)
        return [len(self.calls) / 8, 0]


def plays(choose):
    return functools.partial(Plays, choose=choose)


def world(**keywords):
    return gym.make("BBW-MAB-v0", means=[0, 1], horizon=5, noise="none", **keywords)


def rewards(env, agent, jobs=1):
    return bbw_gym.compare(env, {"a": agent}, 3, jobs).final()["reward"].tolist()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("kind", COUNTERS)
def test_each_run_starts_from_the_state_that_was_given(kind, jobs):
    tick = counter(kind)
    assert tick() == 1
    assert rewards(world(), plays(lambda: tick() <= 3), jobs) == [2, 2, 2]
    assert rewards(world(schedule=lambda *_: [tick() <= 4, 0]), Plays, jobs) == [3, 3, 3]
    assert tick() == 2


@pytest.mark.parametrize("kind", COUNTERS)
def test_each_episode_and_each_copy_has_its_own_schedule(kind):
    tick = counter(kind)
    env = world(schedule=lambda *_: [tick() / 8, 0])
    for _ in range(2):
        env.reset()
        assert [env.step(0)[1] for _ in range(2)] == [1 / 8, 2 / 8]
    for each in (copy.deepcopy(env), cloudpickle.loads(cloudpickle.dumps(env)), env):
        assert each.step(0)[1] == 3 / 8


def test_a_schedule_object_can_be_pickled_in_mid_episode():
    env = world(schedule=Rising())
    env.reset()
    env.step(0)
    assert pickle.loads(pickle.dumps(env)).step(0)[1] == 2 / 8


def test_a_schedule_that_names_its_env_can_be_pickled_in_mid_episode():
    env = world(schedule=lambda *_: [env.unwrapped.round / 8, 0])
    env.reset()
    env.step(0)
    loaded = cloudpickle.loads(cloudpickle.dumps(env))
    assert [loaded.step(0)[1] for _ in range(2)] == [1 / 8, 2 / 8]


def test_a_late_write_to_a_large_array_loses_no_state():
    table, calls = np.zeros(2**18), itertools.count(1)

    def schedule(round, means, past_actions):
        count = next(calls)
        if round > 2:
            table[0] += count
        return [table[0] / 16, 0]

    assert rewards(world(schedule=schedule), Plays) == [(4 + 9) / 16] * 3
    assert table[0] == 0


@pytest.mark.parametrize("entry", [3, 60, 5000])
@pytest.mark.parametrize("shares", [False, True])
def test_a_schedule_sees_the_loops_changes_exactly_if_they_are_shared(entry, shares):
    levels = dict.fromkeys(range(5001), 0.25)
    box = bbw_gym.Shared(levels) if shares else types.SimpleNamespace(value=levels)
    env = world(schedule=lambda *_: [box.value[entry], 0])
    env.reset()
    assert env.step(0)[1] == 0.25
    levels[entry] = 0.75
    assert env.step(0)[1] == copy.deepcopy(env).step(0)[1] == (0.75 if shares else 0.25)
    env.reset()
    assert env.step(0)[1] == 0.75


def test_a_run_that_fails_is_not_played_again():
    calls, table = bbw_gym.Shared([]), np.zeros(2**18)

    def choose():
        calls.value.append(table[0])
        raise ValueError("no")

    with pytest.raises(ValueError, match="in round 1: ValueError: no"):
        rewards(world(), plays(choose))
    assert calls.value == [0]


def test_an_episode_has_one_copy_of_a_module_however_it_is_reached(tmp_path, monkeypatch):
    (tmp_path / "ticking.py").write_text(COUNTERS["global"])
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("ticking")
    tick = module.tick

    def schedule(round, means, past_actions):
        import ticking

        return [(tick() + module.n + ticking.n) / 8, 0]

    env = world(schedule=schedule)
    for _ in range(2):
        env.reset()
        assert [env.step(0)[1] for _ in range(2)] == [3 / 8, 6 / 8]
    assert module.n == 0


def test_a_schedule_sees_a_shared_agent_and_its_env_and_has_its_own_twin():
    agent, twin = (bbw_gym.make_agent("ucb1", bbw_gym.Problem(2), 0) for _ in range(2))
    history, watched = [], bbw_gym.Shared(agent)

    def pulls(player):
        return player.algorithm.averages.counts.sum()

    def watch(round, means, past_actions):
        twin.update(twin.act(None), 1.0)
        return [(pulls(watched.value) + pulls(twin) + env.unwrapped.round) / 16] * 2

    env = world(schedule=watch)
    env.reset()
    for _ in range(4):
        history.append(env.step(arm := agent.act(None))[1])
        agent.update(arm, 0.0)
    assert (history, pulls(twin)) == ([1 / 16, 4 / 16, 7 / 16, 10 / 16], 0)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_module_is_as_it_was_given_on_a_worker_too(tmp_path, monkeypatch, jobs):
    name = f"counts_{jobs}"
    (tmp_path / f"{name}.py").write_text(COUNTERS["global"])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("bbw_gym.experiments.workers.processes._idle", [])  # they have the old path
    module = importlib.import_module(name)
    module.n = 2
    assert rewards(world(), plays(lambda: module.tick() <= 3), jobs) == [1, 1, 1]
    assert module.n == 2


def test_state_beside_a_lock_is_copied_and_a_generator_is_refused():
    @dataclass
    class Guarded:
        lock: object = field(default_factory=threading.Lock)
        seen: list = field(default_factory=list)

        def first(self):
            with self.lock:
                self.seen += [*Guarded().seen, 0]
            return len(self.seen) == 1

    assert rewards(world(), plays(Guarded().first)) == [1, 1, 1]
    ones = (1 for _ in range(99))
    with pytest.raises(TypeError, match="cannot copy"):
        rewards(world(), plays(lambda: next(ones)))


def test_wrappers_and_policies_start_afresh():
    tick = counter("closure")
    assert (
        rewards(gym.wrappers.TransformAction(world(), lambda a: int(tick() < 3), None), Plays)
        == [2] * 3
    )
    policies = [lambda observation: int(tick() <= 4), lambda observation: 0]
    env = gym.make("BBW-Contextual-v0", means=[[0, 1]], policies=policies, horizon=5)
    left = 4 - tick()

    def follower(problem, seed):
        return Plays(problem, seed, lambda: problem.advice([1.0])[0])

    assert rewards(env, follower) == [left] * 3 != [0] * 3


@pytest.mark.parametrize("source", ["random", "numpy", "torch"])
def test_global_generators_follow_the_seed_and_are_put_back(source):
    module = np.random if source == "numpy" else extra(source)
    seed = module.manual_seed if source == "torch" else module.seed
    draw = functools.partial(module.rand, 1) if source == "torch" else module.random
    env = gym.make("BBW-MAB-v0", means=np.linspace(0, 1, 999), horizon=5, noise="none")
    found = []
    for outer in (1, 2):
        seed(outer)
        expected = draw()
        seed(outer)
        found.append(rewards(env, plays(lambda: 999 * draw())))
        assert draw() == expected
    assert found[0] == found[1]
    assert len(set(found[0])) == 3


def test_shared_and_replayed_tables_are_not_copied():
    table = np.full((2**19, 2), 0.5)
    big = bbw_gym.Shared(table)
    env, agent = world(schedule=lambda t, *_: big.value[t]), plays(lambda: big.value[0, 0])
    assert rewards(env, agent) == [2.5] * 3
    tracemalloc.start()
    rewards(env, agent)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 2
    envs = make_vec("BBW-MAB-v0", 2, schedule="table", schedule_options={"table": table}).envs
    assert envs[0].schedule.table is envs[1].schedule.table


def stateful_matches():
    ticks = [counter(kind) for kind in COUNTERS]

    def schedule(round, means, past_actions, rng):
        return [rng.random(), 1 / ticks[0]()]

    def choose():
        return (sum(tick() ** 2 for tick in ticks) // 5 + random.getrandbits(1)) % 2

    envs = [
        world(schedule=schedule),
        gym.wrappers.TransformAction(world(), lambda a: int(a + ticks[1]() // 3) % 2, None),
    ]
    agents = ["ucb1", plays(choose), plays(lambda: np.random.randint(2))]  # noqa: NPY002
    return [Match("w", "a", env, AgentMaker.of(agent)) for env in envs for agent in agents]


@settings(max_examples=15)
@given(
    runs=st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=2, unique=True),
    jobs=st.sampled_from([1, 1, 2]),
    stop=st.integers(0, 4),
)
def test_a_run_depends_only_on_its_world_agent_and_seed(runs, jobs, stop):
    matches = stateful_matches()
    interrupted = play_all(matches, runs[:stop] if jobs > 1 else runs, jobs=jobs)
    found = dict(itertools.islice(interrupted, stop))
    interrupted.close()
    for run in runs[:2]:  # in the order that was drawn
        found |= play_all(matches, [run], jobs=jobs)
    found |= play_all(matches, [run for run in runs if run not in found], jobs=jobs)
    for index, seed in runs:
        alone = stateful_matches()[index].play(seed)
        assert np.array_equal(found[index, seed].curve, alone.curve)


def test_a_run_that_is_cut_short_leaves_no_trace(tmp_path):
    tick, mark = counter("global"), tmp_path / "stopped"

    def choose():
        if (count := tick()) == 4 and not mark.exists():
            mark.touch()
            raise KeyboardInterrupt
        return count <= 2

    with pytest.raises(KeyboardInterrupt):
        rewards(world(), plays(choose))
    assert rewards(world(), plays(choose)) == [2, 2, 2]


def test_a_package_that_was_installed_into_any_folder_is_not_the_users_code(tmp_path):
    (record := tmp_path / "theirs-1.0.dist-info" / "RECORD").parent.mkdir()
    record.write_text("theirs/core.py,sha256=0,0\n")
    modules = [types.ModuleType(name) for name in ("theirs.core", "mine")]
    for module, file in zip(modules, ["theirs/core.py", "mine.py"], strict=True):
        module.__file__ = str(tmp_path / file)
    assert [is_users(module) for module in modules] == [False, True]
