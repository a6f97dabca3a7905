"""Giving a record to a checkpoint that Isaac Lab trained without actionlab.

Such a checkpoint holds weights alone. What they mean comes from the task, corrected by the settings that were saved
beside them. Joints are listed as the back end that trained it lists them, on whichever back end it now runs.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from isaaclab.assets.articulation.ordering_resolvers import get_articulation_name_ordering
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.utils import resolve_obs_groups

from ..common.errors import UserError, note
from ..common.names import AGENT, BACK_ENDS, HOLDS, SPACES
from ..physics.cfg import back_end_of
from ..policy.arguments import back_end_in, is_selector, key_of, portable
from ..policy.record import Record
from ..policy.run import Run
from ..policy.saved_settings import order_on, saved_back_end, saved_settings, saved_task
from ..policy.spec import HoldRange, PolicySpec, Robot
from .env import TaskEnv
from .launching import launch
from .overrides import presets_of, resolve, usable_back_end
from .process import quiet
from .rebuild import Rebuilt, policy_role, runner_cfg_of
from .registry import task_kwargs
from .saved_differences import Differences
from .session import trained_network
from .settings import agent_settings_of


class PlainCheckpoint:
    """Finds what the files say. :meth:`examine` then builds the task, for the rest.

    Args:
        name: The policy, as the user gave it.
        path: Its checkpoint.
        task: A task that uses actionlab's entry point, such as a twin.
        args: The user's presets and overrides. The back end, and what they say of the scene, are used here.
        trained_on: The back end that trained it, if the user has named that.
    """

    def __init__(self, name: str, path: Path, task: str, args: Sequence[str], trained_on: str | None = None) -> None:
        saved = {part: saved_settings(path.parent, part) for part in ("env", "agent")}
        self._has_settings = saved["env"] is not None
        self.trained_on = (saved["env"] and saved_back_end(saved["env"])) or trained_on
        if trained_on and order_on(trained_on) != order_on(self.trained_on or trained_on):
            raise UserError(f"The settings beside {path} say that {self.trained_on} trained it, not {trained_on}.")
        agent = saved_task(path.parent)[1]
        agent = agent if agent is not None and agent in task_kwargs(task) else AGENT
        back_end = back_end_in(args) or usable_back_end(task, self.trained_on)
        self._args = [f"physics={back_end}"] if back_end else []
        self._args += [arg for arg in args if key_of(arg).startswith("env.scene.") and arg in portable(args)]
        presets, found = _best_fit(task, agent, [arg for arg in self._args if is_selector(arg)], saved)
        if found.misfits:
            raise UserError(f"{name} does not fit {task}: {found.misfits[0]} was not the same in training.")
        robots = {"*": Robot(order_on(self.trained_on), order_on(self.trained_on))} if self.trained_on else {}
        spec = PolicySpec(0.0, HoldRange(), settings={}, network={}, inputs=None, actions=None, robots=robots)
        record = Record(task, [*presets, *found.overrides], spec, agent, self.trained_on, unrecorded=found.lost)
        self.run = Run(name, path, record)

    def examine(self, device: str | None = None) -> Run:
        """Returns the run with a complete spec, and refuses weights that do not fit. It builds the task to do so.

        A command that has launched the simulator itself names the ``device`` that it did so for.
        """
        rebuilt = Rebuilt(self.run, self._args)
        cfg = rebuilt.env_cfg
        cfg.scene.num_envs, cfg.seed, cfg.sim.visualizer_cfgs, cfg.curriculum = 1, 0, [], None
        if device is None:
            launch(cfg)
        else:
            cfg.sim.device = device
        with quiet(), contextlib.closing(rebuilt.build(check=False)) as task:
            assert rebuilt.spec is not None
            env, settings = RslRlVecEnvWrapper(task), runner_cfg_of(rebuilt.agent_cfg)
            trained_network(rebuilt, env)
            self._require_known_order(task, rebuilt.spec)
            groups = settings["obs_groups"] if isinstance(settings.get("obs_groups"), dict) else {}
            roles = [policy_role(settings), *["critic"] * ("critic" in settings)]
            settings["obs_groups"] = resolve_obs_groups(env.get_observations(), groups, roles)
        record = copy.deepcopy(self.run.record)
        record.spec, record.conditions, record.agent_settings = (
            rebuilt.spec,
            task.conditions,
            agent_settings_of(settings),
        )
        record.critic_inputs = task.description.inputs(settings["obs_groups"].get("critic", []))
        record.args = portable([*record.args, *self._args])
        if not self._has_settings:
            note(f"No settings were saved beside {self.run.name}. It is taken to be from the task's own, unchanged.")
        return Run(self.run.name, self.run.checkpoint, Record.from_dict(record.to_dict()))

    def _require_known_order(self, task: TaskEnv, spec: PolicySpec) -> None:
        scene, here = task.unwrapped.scene, order_on(back_end_of(task.unwrapped.cfg.sim.physics) or "newton")
        for term in spec.inputs or ():
            for name, bodies in (term.bodies or {}).items():
                if name in scene.sensors and len(bodies) > 1 and order_on(self.trained_on or "") != here:
                    raise UserError(
                        f"{self.run.name} reads the sensor '{name}', whose order only the back end that trained it "
                        "knows. Run it on that one."
                    )
        for name, robot in {} if self.trained_on else scene.articulations.items():
            orders = {get_articulation_name_ordering(robot, order, "joint") for order in ("physx", "mjwarp")}
            if robot.cfg.joint_ordering is None and len(orders) > 1:
                raise UserError(
                    f"PhysX and Newton list the joints of '{name}' in different orders, and nothing beside "
                    f"{self.run.name} says which trained it. Give its whole run folder, or add --trained-on BACK_END. "
                    f"For Isaac Lab's commands, add env.scene.{name}.joint_ordering=physx, or =mjwarp."
                )


def _best_fit(task: str, agent: str, selectors: list[str], saved: dict[str, Any]) -> tuple[list[str], Differences]:
    """Returns the task's own preset that the run was trained with, if it needs one, and what still differs."""

    def differences(presets: list[str]) -> Differences:
        env_cfg, agent_cfg = resolve(task, [*selectors, *presets], agent=agent)
        found = Differences()
        if saved["env"] is not None:
            found.add_env(env_cfg, saved["env"])
        if saved["agent"] is not None:
            found.add_agent(agent_cfg, saved["agent"])
        return found

    with quiet():
        plain = differences([])
        for name in presets_of(task) if plain.misfits else ():
            if name not in (*SPACES, *HOLDS, *BACK_ENDS, "deploy"):
                with contextlib.suppress(UserError):
                    if not (found := differences([f"presets={name}"])).misfits:
                        return [f"presets={name}"], found
    return [], plain
