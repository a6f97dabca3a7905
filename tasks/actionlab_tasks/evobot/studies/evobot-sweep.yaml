# Eßer, Fig. 5.3: a sweep over the coefficients.
task: ActionLab-Evobot-Velocity
args: ['presets=paper,brief', env.scene.num_envs=4096]
grid:
  env.actions.joints.c3: [10, 15, 20, 30]
  env.actions.joints.c1: [-40, -30, -20, -10, 0]
  env.actions.joints.c2: [-3, -2, -1, -0.5, 0]
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
quick: # stiffer cells learn nothing in this many steps
  args: ['presets=paper,brief', env.actions.joints.c3=20]
  grid: {env.actions.joints.c1: [-10, 0], env.actions.joints.c2: [-3, -1, 0]}
  steps: 2e6
