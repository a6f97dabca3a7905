# TARC, Fig. 8: the Go1 at a fixed rate and with holds. Evaluate the trials' folders for the other profiles.
task: ActionLab-Go1-Joystick
args: [presets=paper]
grid:
  presets: [default, tarc3, tarc4, tarc5, tarc10]
seeds: [0, 1, 2, 3, 4]
steps: 6e8
scenario: run_then_turn
objective: penalized_return
quick: {args: [], seeds: [0], steps: 5e6}
