# Eßer, Fig. 5.3: a sweep over the coefficients.
task: ActionLab-Go1-Gait
args: [presets=paper]
grid:
  env.actions.joints.c3: [10, 15, 20, 30]
  env.actions.joints.c1: [-40, -30, -20, -10, 0]
  env.actions.joints.c2: [-3, -2, -1, -0.5, 0]
seeds: [0, 1, 2]
steps: 1e8
scenario: training
quick: # the task's recipe, since with the published reward and inputs the robot needs longer to begin walking
  args: [env.scene.num_envs=256]
  grid: {env.actions.joints.c3: [10], env.actions.joints.c1: [-20, 0], env.actions.joints.c2: [-3, -2, -0.5]}
  steps: 2e6
