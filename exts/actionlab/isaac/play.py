"""``isaaclab play``: the task is rebuilt from the checkpoint's spec, before the simulator is launched."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from rsl_rl.models import MLPModel

from ..common.errors import UserError, note
from ..common.names import HOLDS, SPACES
from ..common.outputs import MARK, Outputs
from ..policy.arguments import presets_in
from ..policy.onnx_model import to_onnx
from ..policy.run import Run, is_plain
from .commands import RslRlCommand
from .env import TaskEnv
from .foreign import PlainCheckpoint
from .rebuild import Rebuilt
from .session import trained_network


class Play(RslRlCommand):
    _rebuilt: Rebuilt
    _plain: PlainCheckpoint | None = None

    def resolve_task_config(self, task: str, agent: str, play_mode: bool) -> tuple[Any, Any]:
        path = self.settle_checkpoint(with_env_cfg=True)
        if path is None:
            raise UserError(f"Isaac Lab has published no checkpoint for {self.task}. Give one with --checkpoint.")
        run = self._open_plain(path) if is_plain(path) else Run.open(path)
        run.record.task = run.record.task or self.task
        if run.task != self.task:
            raise UserError(f"{path} was trained on {run.task}, not on {self.task}. Give that as --task.")
        for name in presets_in(self.args):
            if name in (*SPACES, *HOLDS) and name not in presets_in(run.record.args):
                raise UserError(f"{path} was not trained with the preset '{name}'. It is played as it was trained.")
        self._rebuilt = Rebuilt(run, [arg for arg in self.args if arg not in run.record.args], play_mode)
        return self._rebuilt.env_cfg, self._rebuilt.agent_cfg

    def _open_plain(self, path: Path) -> Run:
        """The simulator is not launched yet. So the checkpoint is examined only when the task is built."""
        self._plain = PlainCheckpoint(str(path), path, self.task, self.args)
        return self._plain.run

    def build(self, env_cfg: Any) -> TaskEnv:
        if self._plain is not None:
            self._plain.examine(env_cfg.sim.device)
        return self._rebuilt.build(check=self._plain is None)

    def create_rsl_rl_runner(self, env: Any, agent_cfg: Any) -> Player:
        return Player(trained_network(self._rebuilt, env))


class Player:
    """Takes the runner's place, so that playing needs nothing of the learner that trained the policy."""

    def __init__(self, policy: MLPModel) -> None:
        self._policy = policy

    def load(self, path: str) -> None:
        """The policy already has its weights."""

    def get_inference_policy(self, device: str) -> MLPModel:
        return self._policy

    def export_policy_to_jit(self, path: str, filename: str) -> None:
        _write_network(Path(path, filename), "TorchScript network", self._as_torchscript)

    def export_policy_to_onnx(self, path: str, filename: str) -> None:
        """The name ``policy.onnx`` belongs to the whole controller, which ``actionlab export`` writes."""
        _write_network(Path(path, "network.onnx"), "ONNX network", self._as_onnx)
        print(
            f"[INFO] {path} holds the bare network, which gives raw actions. `actionlab export` writes a controller.",
            flush=True,
        )

    def _as_torchscript(self) -> bytes:
        buffer = io.BytesIO()
        torch.jit.save(torch.jit.script(self._policy.as_jit().cpu()), buffer)
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.comment = MARK.encode()
        return buffer.getvalue()

    def _as_onnx(self) -> bytes:
        module = self._policy.as_onnx(verbose=False).cpu()
        about = "The bare network: from the task's observations to raw actions, without clipping, hold or torque law."
        return to_onnx(module, module.get_dummy_inputs(), module.input_names, module.output_names, about)


def _write_network(path: Path, kind: str, content: Callable[[], bytes]) -> None:
    """Playing goes on if the file cannot be written."""
    try:
        outputs = Outputs({kind: path})
    except UserError:
        note(f"{path} is left as it is, because it cannot be written or is not an unedited file of this command.")
        return
    outputs.write({kind: content()})
