"""Any bandit agent as an SB3 model."""

import copy
import time
from collections.abc import Iterable
from typing import Any, Self

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm, maybe_make_env
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import (
    check_for_correct_spaces,
    get_system_info,
    is_vectorized_observation,
)

from bbw_gym.agent import make_agent, problem_of
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.attach import attach, check_noise
from bbw_gym.agent.loading import restored
from bbw_gym.agent.saving.agent_file import SavedAgent
from bbw_gym.sb3 import files
from bbw_gym.sb3.predictor import Predictor, digest
from bbw_gym.sb3.vec_envs import holds_worlds, latest_curves, mean_totals, one_env
from bbw_gym.support import checks

# The attributes that a file keeps beside the agent: the constructor's, and those of training.
SETTINGS = ("seed", "tensorboard_log", "verbose", "_stats_window_size")
PROGRESS = ("num_timesteps", "_episode_num", "_last_obs")


class SB3Agent(BaseAlgorithm):
    """Makes a bandit agent a Stable-Baselines3 model, with its callbacks, logger and files.

    Args:
        agent: An agent, or a name for ``make_agent``.
        env: One env, since an agent learns from one round at a time.
        seed: Seeds the env, and an agent that is given by name.
        tensorboard_log: A folder for TensorBoard's records.
        verbose: 1 prints the records.
        stats_window_size: How many of the latest episodes the logged means cover.
        device: ``auto`` or ``cpu``, since a bandit agent runs on the CPU.
        **parameters: The parameters of an agent that is given by name.

    Raises:
        ValueError: If the env is missing or the agent cannot serve it, or the device is not the
            CPU.
        TypeError: If the agent is not one, or does not take these parameters.
    """

    def __init__(
        self,
        agent: Any,
        env: Any,
        *,
        seed: int | None = None,
        tensorboard_log: Any = None,
        verbose: int = 0,
        stats_window_size: int = 100,
        device: Any = "auto",
        **parameters: Any,
    ) -> None:
        _check_device(device)
        env = maybe_make_env(env, verbose)
        super().__init__(
            BasePolicy,  # never built
            env,
            learning_rate=0.0,
            stats_window_size=stats_window_size,
            tensorboard_log=None if tensorboard_log is None else str(tensorboard_log),
            verbose=verbose,
            device="cpu",
            seed=seed,
        )
        if isinstance(env, gym.Env):  # checked here, since SB3's wrappers hide the env's noise
            check_noise(agent, problem_of(env))
        if isinstance(agent, str):
            if self.env is None:
                raise ValueError(f"{agent} is built for an env, so pass one")
            agent = make_agent(agent, one_env(self.env), seed, **parameters)
        elif parameters:
            raise TypeError(f"the agent is already built, so it takes no {', '.join(parameters)}")
        self._set_agent(agent, self.env)
        self._setup_model()

    @staticmethod
    def _wrap_env(env: Any, verbose: int = 0, monitor_wrapper: bool = True) -> Any:
        """Refuse sets, and a Gymnasium vector env, which SB3 would take for one of OpenAI Gym."""
        if isinstance(env, gym.vector.VectorEnv):
            raise ValueError(
                "an agent learns from one env at a time, not a Gymnasium vector env; "
                "pass a single env, from gym.make"
            )
        envs = BaseAlgorithm._wrap_env(env, verbose, monitor_wrapper)
        if not isinstance(actions := envs.action_space, gym.spaces.Discrete):
            raise ValueError(f"SB3Agent plays single arms, so it needs Discrete, not {actions}")
        return envs

    def _setup_model(self) -> None:
        if self.seed is not None and self.env is not None:
            self.env.seed(self.seed)

    def _set_agent(self, agent: Any, envs: Any) -> None:
        self._attached = agent if envs is None else attach(agent, one_env(envs))
        self._agent = agent
        self._predictors: dict[bytes, Predictor] = {}  # the latest one, by its agent's digest

    @property
    def agent(self) -> Any:
        """The bandit agent, with all that it has learned."""
        return self._agent

    @agent.setter
    def agent(self, agent: Any) -> None:
        if self.env is not None:
            _check_arms(agent, self.env)
        self._set_agent(agent, self.env)

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Go on in another env with the same spaces, and any features or graph that it reads.

        Raises:
            ValueError: If there are several envs, or the agent was made for another problem.
            TypeError: If ``env`` is not a Gymnasium env.
        """
        if isinstance(env, gym.Env):
            check_noise(self.agent, problem_of(env))
        envs = self._wrap_env(env, self.verbose)
        if envs.num_envs != 1:
            raise ValueError(f"an agent learns from one env at a time, not {envs.num_envs}")
        check_for_correct_spaces(envs, self.observation_space, self.action_space)
        _check_arms(self.agent, envs)
        self._set_agent(self.agent, envs)
        super().set_env(envs, force_reset)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the agent, as well as the env and the global generators.

        Raises:
            TypeError: If the agent has no method ``reseed``.
        """
        if seed is None:
            return
        if not hasattr(self.agent, "reseed"):
            raise TypeError(f"{type(self.agent).__name__} has no method reseed(seed)")
        self.agent.reseed(seed)
        super().set_random_seed(seed)

    # Learning

    def learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int | None = 1000,
        tb_log_name: str = "bandit",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Play and learn for ``total_timesteps`` rounds, and return the model.

        Each ``log_interval`` rounds count as a rollout, which ends with a record in the log. The
        other arguments are those of any Stable-Baselines3 model.

        Raises:
            ValueError: If the model has no env, or ``total_timesteps`` is not valid.
        """
        if (env := self.env) is None:
            raise ValueError("to learn, the model needs an env: call set_env, or pass one to load")
        if log_interval is not None:
            log_interval = checks.whole("log_interval", log_interval, 1)
        total_timesteps, callback = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        callback.on_training_start(locals(), globals())
        keep_going = True
        while keep_going and self.num_timesteps < total_timesteps:
            callback.on_rollout_start()
            end = total_timesteps
            if log_interval:
                end = min(end, (self.num_timesteps // log_interval + 1) * log_interval)
            while keep_going and self.num_timesteps < end:
                actions = np.array([self._attached.act(_row(self._last_obs, 0))])
                new_obs, rewards, dones, infos = env.step(actions)
                self._attached.update(int(actions[0]), rewards[0], infos[0])
                self._record_step(new_obs, dones, infos)
                if log_interval:
                    self.logger.record_mean("rollout/reward_mean", float(rewards[0]))
                callback.update_locals(locals())
                keep_going = callback.on_step()
            callback.on_rollout_end()
            if log_interval:
                self.dump_logs()
        callback.on_training_end()
        return self

    def _record_step(self, observations: Any, dones: Any, infos: Any) -> None:
        self._last_obs, self._last_episode_starts = observations, dones
        self.num_timesteps += 1
        self._episode_num += int(dones[0])
        self._update_info_buffer(infos, dones)
        self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)

    def dump_logs(self) -> None:
        """Write a record to the log, with ``bandit/regret`` if the env is a bandit world."""
        record = self.logger.record
        if self.env is not None and holds_worlds(self.env):
            record("bandit/regret", mean_totals(latest_curves(self.env))["regret"])
        if self.ep_info_buffer:
            record("rollout/ep_rew_mean", np.mean([each["r"] for each in self.ep_info_buffer]))
            record("rollout/ep_len_mean", np.mean([each["l"] for each in self.ep_info_buffer]))
        if self.ep_success_buffer:
            record("rollout/success_rate", np.mean(self.ep_success_buffer))
        seconds = max(time.time_ns() - self.start_time, 1) / 1e9
        record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / seconds))
        record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)

    # Playing

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        """Return an action for an observation, or for each of a batch, without learning.

        A copy of the agent as it is now acts, so that evaluating never changes the training. With
        ``deterministic`` it gives its likeliest action, which stays the same until the agent
        changes. As for any model that is not recurrent, the second result is ``state``, as it came.
        """
        if (now := digest(self.agent)) not in self._predictors:
            first_action = int(getattr(self.action_space, "start", 0))
            self._predictors = {now: Predictor(self._attached, first_action)}
        predictor = self._predictors[now]
        act = predictor.likeliest if deterministic else predictor.draw
        if isinstance(observation, dict):
            observation = {key: np.asarray(each) for key, each in observation.items()}
            first = next(iter(observation.values()))
        else:
            first = observation = np.asarray(observation)
        if not is_vectorized_observation(observation, self.observation_space):
            return np.array(act(_row(observation, ()))), state
        actions = [act(_row(observation, i)) for i in range(len(first))]
        return np.array(actions), state

    # Saving

    def get_parameters(self) -> dict[str, dict[str, Any]]:
        """Return a copy of all that the agent has learned, under the key ``agent``.

        Raises:
            TypeError: If the agent is not from ``make_agent``.
        """
        if not isinstance(self.agent, AlgorithmAgent):
            raise TypeError(
                f"only an agent from make_agent can be saved, not {type(self.agent).__name__}; "
                "use pickle on model.agent"
            )
        return {"agent": copy.deepcopy(vars(self.agent.as_saved()))}

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Replace the agent with one of its kind, from ``get_parameters`` or from a file.

        Raises:
            ValueError: If the parameters are not those of such an agent.
            TypeError: If the agent is not from ``make_agent``.
        """
        _check_device(device)
        given = load_path_or_dict
        given = given if isinstance(given, dict) else {"agent": vars(files.read(given))}
        if not (given or exact_match):
            return
        if set(given) != {"agent"}:
            raise ValueError(f"the parameters must have the one key 'agent', not {list(given)}")
        saved = SavedAgent(**copy.deepcopy(given["agent"]))
        own = self.get_parameters()["agent"]
        kinds = [f"{each['name']} on {each['problem']['arms']} arms" for each in (vars(saved), own)]
        if kinds[0] != kinds[1]:
            raise ValueError(f"the parameters are of {kinds[0]}, and this is {kinds[1]}")
        self._set_agent(_revived(saved, self.env), self.env)

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write to a path or a file object, which ``load`` and ``bbw_gym.load_agent`` open.

        Raises:
            ValueError: If ``exclude`` or ``include`` cannot be met, or ``path`` is a database.
            TypeError: If the agent is not from ``make_agent``.
            OSError: If the file cannot be written.
        """
        include, exclude = set(include or ()), set(exclude or ())
        if extra := include - {"agent", *SETTINGS, *PROGRESS}:
            raise ValueError(f"a saved agent's file cannot include {', '.join(sorted(extra))}")
        if "agent" in exclude - include:
            raise ValueError("a saved agent's file cannot exclude the agent")
        if not isinstance(self.agent, AlgorithmAgent) and hasattr(self.agent, "save"):
            files.target(path).parent.mkdir(parents=True, exist_ok=True)
            self.agent.save(files.target(path))  # in a format of its own
            return
        saved = SavedAgent(**self.get_parameters()["agent"])
        kept = [name for name in SETTINGS + PROGRESS if name not in exclude - include]
        saved.counters["sb3"] = {name: getattr(self, name) for name in kept}
        if isinstance(self._last_obs, dict) and "_last_obs" in kept:
            saved.counters["sb3"]["_last_obs"] = dict(self._last_obs)  # SB3's is an OrderedDict
        if space := files.packed(self.observation_space):
            saved.counters["sb3"]["spaces"] = [space, files.packed(self.action_space)]
        files.write(saved, path)

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: Any = "auto",
        custom_objects: dict[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **settings: Any,
    ) -> Self:
        """Open a saved model or agent. Without an env it can only predict.

        The agent goes on with its own random stream, unless there is a ``seed``.

        Raises:
            ValueError: If the file is not a saved agent, or the env is needed and missing, or does
                not fit.
            TypeError: If a keyword is unknown.
            OSError: If the file cannot be read.
        """
        if print_system_info:
            get_system_info()
        saved = files.read(path)
        kept = saved.counters.get("sb3", {})
        spaces = [files.unpacked(each) for each in kept.pop("spaces", ())]
        kept |= {name: value for name, value in (custom_objects or {}).items() if name in kept}
        envs = None if env is None else cls._wrap_env(maybe_make_env(env, 0))
        if envs is None and not spaces:
            raise ValueError("pass the env too: this file does not hold its spaces")
        if envs is not None and spaces:
            observed = files.with_dtype_of(envs.observation_space, spaces[0])
            check_for_correct_spaces(envs, observed, spaces[1])
        stored = {name.lstrip("_"): kept[name] for name in SETTINGS if name in kept}
        agent = _revived(saved, envs, settings.get("seed"))
        model = cls(agent, env, device=device, **stored | settings)
        if envs is None:
            (model.observation_space, model.action_space), model.n_envs = spaces, 1
        elif force_reset:
            kept.pop("_last_obs", None)
        vars(model).update({name: kept[name] for name in PROGRESS if name in kept})
        return model


def _revived(saved: SavedAgent, envs: Any, seed: int | None = None) -> AlgorithmAgent:
    agent = restored(saved, None if envs is None else one_env(envs), seed=seed)
    if envs is not None:
        _check_arms(agent, envs)
    return agent


def _check_arms(agent: Any, envs: Any) -> None:
    """Refuse an env in which what the agent knows of its arms would be wrong."""
    if not isinstance(agent, AlgorithmAgent):
        return
    known, actual = agent.problem, problem_of(one_env(envs))
    if known.arms != actual.arms:
        raise ValueError(f"the agent has {known.arms} arms, and this env has {actual.arms}")
    both = known.features is not None and actual.features is not None
    if both and not known.shares("features", actual):
        raise ValueError("the agent was made for arms with other features than this env's")
    # An env that is not a bandit world may have a graph without declaring it.
    declared = actual.graph is not None or holds_worlds(envs)
    if known.graph is not None and declared and not known.shares("graph", actual):
        raise ValueError("the agent was made for a feedback graph that this env does not have")


def _check_device(device: Any) -> None:
    if str(device) not in ("auto", "cpu"):
        raise ValueError(f"a bandit agent runs on the CPU, not on {device}")


def _row(batch: Any, index: Any) -> Any:
    if isinstance(batch, dict):
        return {key: each[index] for key, each in batch.items()}
    return batch[index]
