# Eßer, Table 5.2: the row for one-step delta position as it is printed there, which is not that space of Table 5.1.
task: ActionLab-Evobot-Velocity
args: ['presets=paper,brief', env.scene.num_envs=4096]
variants:
  printed row: [presets=delta_position_ms, env.actions.joints.c2=0]
  without h: [presets=delta_position_ms, env.actions.joints.c2=0, env.observations.policy.integrator=None]
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
quick:
  args: ['presets=paper,brief']
  steps: 2e6
