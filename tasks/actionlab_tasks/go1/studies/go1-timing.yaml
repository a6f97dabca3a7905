# Eßer, Fig. 5.6: the policy's rate, and whether the torque is updated between its steps. reference_dt keeps the
# discount and the batch constant in time, and step_dt the budget.
task: ActionLab-Go1-Gait
args: [presets=paper, agent.algorithm.reference_dt=0.02]
grid:
  env.actions.joints.update: [physics, control]
  presets: [position, velocity, torque]
  env.decimation: [1, 2, 4, 8]
seeds: [0, 1, 2]
steps: 1e8
scenario: training
step_dt: 0.02
quick: {args: [], seeds: [0], steps: 1.5e6, episodes: 64}
