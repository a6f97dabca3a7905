# Looks for evoBOT's coefficients and hold, over the ranges of Eßer's Fig. 5.3.
task: ActionLab-Evobot-Velocity
search:
  env.actions.joints.c1: [0, -10, -20]
  env.actions.joints.c2: {low: -3.0, high: 0.0}
  env.actions.joints.c3: {low: 10.0, high: 30.0}
  env.actions.hold.max_steps: {low: 1, high: 3}
trials: 60
steps: 5e6
scenario: steady
quick: {trials: 10, steps: 1e6}
