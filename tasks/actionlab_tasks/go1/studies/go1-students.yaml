# Eßer, Table 5.3: students in three action spaces imitate the best policy, with one torque update per decision.
task: ActionLab-Go1-Gait
args: [presets=paper, env.actions.joints.update=control]
grid:
  presets: [position]
students: [position, velocity, torque]
student_steps: 1e7
seeds: [0, 1, 2]
steps: 1e8
scenario: training
quick: {args: [env.actions.joints.update=control, env.scene.num_envs=256], steps: 2e6, student_steps: 5e5}
