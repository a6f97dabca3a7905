# Eßer, Fig. 5.5: torque and position control, from scratch and from each other's exploration.
task: ActionLab-BallBalance
args: [presets=paper]
variants:
  torque: [presets=torque]
  torque exploring like position: [presets=torque, agent.algorithm.explore_like=position]
  position: [presets=position]
  position exploring like torque: [presets=position, agent.algorithm.explore_like=torque]
seeds: [0, 1, 2]
steps: 1.6e7
scenario: training
quick: {args: [], seeds: [0], steps: 2e6}
