# Eßer, Table 4.5: the sim-to-real methods added one after another, each evaluated under the conditions it trained with.
task: ActionLab-Evobot-WholeBody
args: [presets=paper]
variants:
  none: [env.sim_to_real.pushes=False, env.sim_to_real.dynamics=False, env.sim_to_real.noise=False, env.sim_to_real.delay=0]
  pushes: [env.sim_to_real.dynamics=False, env.sim_to_real.noise=False, env.sim_to_real.delay=0]
  and dynamics: [env.sim_to_real.noise=False, env.sim_to_real.delay=0]
  and noise: [env.sim_to_real.delay=0]
  and delay: []
seeds: [0, 1, 2, 3, 4]
steps: 2e8
episodes: 1000
quick: {args: [env.scene.num_envs=256], seeds: [0], steps: 2e6, episodes: 128}
