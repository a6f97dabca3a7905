"""Checks the extension inside Isaac Sim: it loads, registers its tasks, and each takes a few steps on PhysX.

Run it with the Python that has Isaac Sim and Isaac Lab. Kit asks you to accept NVIDIA's licence when it first starts.
"""

from pathlib import Path

from isaaclab.app import launch_simulation

ROOT = Path(__file__).resolve().parents[1]


def check() -> None:
    import omni.kit.app
    import torch

    manager = omni.kit.app.get_app().get_extension_manager()
    manager.add_path(str(ROOT.parent))
    if not manager.set_extension_enabled_immediate(ROOT.name, True):
        raise SystemExit(f"FAILED: Kit did not enable the extension in {ROOT}.")
    print("The extension loaded.")

    import gymnasium

    from actionlab.isaac.env import make_env
    from actionlab.isaac.overrides import resolve

    tasks = [name for name in gymnasium.registry if name.startswith("ActionLab-")]
    if not tasks:
        raise SystemExit("FAILED: the extension registered no task.")
    for task in tasks:
        cfg, _ = resolve(task, [] if "RCCar" in task else ["physics=isaacsim_physx"])
        cfg.scene.num_envs = 4
        env = make_env(cfg)
        env.reset()
        rewards = [env.step(torch.zeros(env.action_space.shape))[1] for _ in range(10)]
        if env.divergences or not torch.stack(rewards).isfinite().all():
            raise SystemExit(f"FAILED: {task} diverged.")
        env.close()
        print(f"{task} stepped.")
    print("All checks passed.")


if __name__ == "__main__":
    with launch_simulation(None, {"require_kit": True}):
        check()
