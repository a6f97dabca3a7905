# Eßer, Table 5.2: evoBOT in each of the seven action spaces.
task: ActionLab-Evobot-Velocity
args: [presets=paper]
grid:
  presets: [position, delta_position_ms, delta_position_os, velocity, delta_velocity_ms, delta_velocity_os, torque]
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
quick: # the published reward and inputs at 50 Hz, with a learner that needs fewer steps
  args:
    - presets=paper
    - env.decimation=4
    - env.scene.num_envs=512
    - agent.num_steps_per_env=16
    - agent.actor.hidden_dims=[64,64]
    - agent.critic.hidden_dims=[64,64]
    - agent.actor.obs_normalization=True
    - agent.critic.obs_normalization=True
    - agent.algorithm.num_learning_epochs=4
    - agent.algorithm.num_mini_batches=4
    - agent.algorithm.schedule=fixed
    - agent.algorithm.learning_rate=3e-3
    - agent.algorithm.final_learning_rate=5e-5
    - agent.algorithm.skip_surprises=True
    - agent.algorithm.coarse_dt=0.01
    - "agent.algorithm.mirrors=[
      {'plane': 'left_right', 'actions': [2, 1], 'command': [1, -2]},
      {'plane': 'front_back', 'actions': [-1, -2], 'command': [-1, -2]}]"
  steps: 2e6
