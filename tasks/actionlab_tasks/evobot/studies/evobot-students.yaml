# Eßer, Table 5.3: students in three action spaces imitate the best policy, with one torque update per decision.
task: ActionLab-Evobot-Velocity
args: ['presets=paper,brief', env.scene.num_envs=4096, env.actions.joints.update=control]
grid:
  presets: [torque]
students: [position, velocity, torque]
student_steps: 1e7
seeds: [0, 1, 2]
steps: 1e8
scenario: steady
quick: {args: ['presets=paper,brief', env.actions.joints.update=control], steps: 2e6, student_steps: 5e5}
