# Eßer, Fig. 5.5: torque and position control, from scratch and from each other's exploration.
task: ActionLab-Cartpole
args: [presets=paper]
variants:
  torque: [presets=torque]
  torque exploring like position: [presets=torque, agent.algorithm.explore_like=position]
  position: [presets=position]
  position exploring like torque: [presets=position, agent.algorithm.explore_like=torque]
seeds: [0, 1, 2]
steps: 8.2e5
scenario: training
quick: {args: [], seeds: [0, 1], steps: 2e5}
