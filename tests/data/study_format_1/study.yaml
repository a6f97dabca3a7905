task: ActionLab-Evobot-Velocity
args: ["agent.actor.hidden_dims=[8]", "agent.critic.hidden_dims=[8]", env.scene.num_envs=16]
grid:
  presets: [torque]
steps: 2e3
episodes: 4
scenario: steady
