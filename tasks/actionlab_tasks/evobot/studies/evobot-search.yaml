# Looks for evoBOT's coefficients and hold. The quick size searches the cells of Fig. 5.3 at one c3.
task: ActionLab-Evobot-Velocity
search:
  env.actions.joints.c1: [0, -10, -20]
  env.actions.joints.c2: {low: -3.0, high: 0.0}
  env.actions.joints.c3: {low: 10.0, high: 30.0}
  env.actions.hold.max_steps: {low: 1, high: 3}
trials: 60
steps: 5e6
scenario: steady
quick:
  args: [env.scene.num_envs=256, env.actions.joints.c3=20]
  search: {env.actions.joints.c1: [-40, -30, -20, -10, 0], env.actions.joints.c2: [-3, -2, -1, -0.5, 0]}
  trials: 10
  steps: 3.5e5
