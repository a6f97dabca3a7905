# Eßer, Fig. 5.6: the policy's rate, and whether the torque is updated between its steps. reference_dt keeps the
# discount and the batch constant in time, and step_dt the budget.
task: ActionLab-Evobot-Velocity
args: [presets=paper, agent.algorithm.reference_dt=0.02]
grid:
  env.actions.joints.update: [physics, control]
  presets: [position, velocity, torque]
  env.decimation: [1, 2, 4, 8]
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
step_dt: 0.02
quick: # torque control is the same under both updates
  args: [env.scene.num_envs=256]
  variants:
    position: [presets=position]
    position held: [presets=position, env.actions.joints.update=control]
    velocity: [presets=velocity]
    velocity held: [presets=velocity, env.actions.joints.update=control]
    torque: [presets=torque]
  grid: {env.decimation: [1, 2, 4, 8]}
  seeds: [0]
  steps: 4e5
  episodes: 64
