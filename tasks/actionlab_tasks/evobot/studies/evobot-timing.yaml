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
quick: # the two updates are the same law with torque control, and at 200 Hz; position control needs longer to balance
  args: ['presets=paper,brief', agent.algorithm.coarse_dt=None]
  variants:
    torque at 25 Hz: [presets=torque, env.decimation=8]
    torque at 50 Hz: [presets=torque, env.decimation=4]
    torque at 200 Hz: [presets=torque, env.decimation=1]
    velocity at 25 Hz: [presets=velocity, env.decimation=8]
    velocity at 50 Hz: [presets=velocity, env.decimation=4]
    velocity at 200 Hz: [presets=velocity, env.decimation=1]
    held velocity at 25 Hz: [presets=velocity, env.decimation=8, env.actions.joints.update=control]
    held velocity at 50 Hz: [presets=velocity, env.decimation=4, env.actions.joints.update=control]
  grid: {}
  steps: 2e6
