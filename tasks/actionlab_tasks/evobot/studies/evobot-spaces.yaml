# Eßer, Table 5.2: evoBOT in each of the seven action spaces.
task: ActionLab-Evobot-Velocity
args: ['presets=paper,brief', env.scene.num_envs=4096]
grid:
  presets: [position, delta_position_ms, delta_position_os, velocity, delta_velocity_ms, delta_velocity_os, torque]
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
quick:
  args: ['presets=paper,brief']
  steps: 2e6
