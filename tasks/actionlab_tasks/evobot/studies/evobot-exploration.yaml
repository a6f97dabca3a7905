# Eßer, Fig. 5.5: torque and position control, from scratch and from each other's exploration.
task: ActionLab-Evobot-Velocity
args: ['presets=paper,brief', env.scene.num_envs=4096]
variants:
  torque: [presets=torque]
  torque exploring like position: [presets=torque, agent.algorithm.explore_like=position]
  position: [presets=position]
  position exploring like torque: [presets=position, agent.algorithm.explore_like=torque]
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
quick: {args: [env.scene.num_envs=256], seeds: [0], steps: 1e6}
