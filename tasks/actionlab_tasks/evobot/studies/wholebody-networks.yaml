# Eßer, Table 4.4: the size of the network.
task: ActionLab-Evobot-WholeBody
args: [presets=paper]
grid:
  agent.actor.hidden_dims: [[512, 256, 128], [256, 128, 64], [128, 64, 32], [64, 32, 16], [64, 32]]
seeds: [0, 1, 2, 3, 4]
steps: 2e8
scenario: carry
episodes: 1000
quick: {args: [env.scene.num_envs=256], seeds: [0], steps: 2e6, episodes: 128}
