# Eßer, section 4.4.2: the reward's penalties, the curriculum, the number of environments and the control rate.
task: ActionLab-Evobot-WholeBody
args: [presets=paper]
variants:
  everything: []
  no penalties: [env.rewards.acceleration=None, env.rewards.torque_change=None, env.rewards.power=None]
  no curriculum: [env.curriculum=None]
  512 environments: [env.scene.num_envs=512]
  1024 environments: [env.scene.num_envs=1024]
  2048 environments: [env.scene.num_envs=2048]
  25 Hz: [env.decimation=8]
  50 Hz: [env.decimation=4]
  100 Hz: [env.decimation=2]
  500 Hz: [env.sim.dt=0.002]
seeds: [0, 1, 2]
steps: 2e8
scenario: carry
quick: {seeds: [0], steps: 4e6}
