# TARC, Fig. 5: the car at a fixed rate and with holds.
task: ActionLab-RCCar-Park
args: [presets=paper]
grid:
  presets: [default, tarc3, tarc4, tarc5, tarc10]
seeds: [0, 1, 2, 3, 4]
steps: 8e7
scenario: park
objective: penalized_return
quick: {args: [], seeds: [0, 1, 2], steps: 1e7}
