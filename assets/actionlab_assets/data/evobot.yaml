# A look-alike of Fraunhofer IML's evoBOT, in SI units. Only the total mass (50 kg), the height, the top speed and the
# sensor noise (Table 4.2 of Eßer's dissertation) are published. The other figures are estimates.
#
# To train with your robot's figures, copy the ones you want to change into a file, and pass env.robot_file=FILE.
wheel:
  radius: 0.11
  width: 0.06
  track: 0.60
  mass: 3.5
  spin_inertia: 0.021
  armature: 0.01
  tyre_sink: 0.003  # under the standing robot; the tyres are critically damped
motor:
  torque_limit: 30.0
  speed_limit: 91.0
  ramp: 3000.0  # the fastest change of torque
  torque_constant: 1.0  # the drive sends 1 A for each N m demanded
  response_time: 0.0  # the time constant of the current
  delay: 0.0
  friction: 0.0  # dry friction at the wheel
body:
  mass: 31.0
  com_height: 0.30  # above the axle
  inertia: [3.2, 1.9, 1.5]  # roll, pitch, yaw
shoulder:
  height: 0.67  # above the axle
  range: 2.356194
  torque_limit: 200.0
  speed: 1.5
  stiffness: 4000.0
  damping: 200.0
arms:
  mass: 12.0
  length: 0.70
  com_distance: 0.35
  grab_distance: 0.45
  inertia: [1.6, 0.5, 1.1]
sensors:  # offset, standard deviation
  forward_velocity: [1.87e-3, 3.04e-4]
  yaw_rate: [-3.59e-3, 3.93e-4]
  pitch: [-0.011, 1.08e-4]
  pitch_rate: [3.04e-3, 7.41e-4]
  left_current: [-0.12, 9.68e-3]
  right_current: [-0.062, 8.48e-3]
  left_speed: [0.0, 0.01]
  right_speed: [0.0, 0.01]
