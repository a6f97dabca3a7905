# Unitree Go1, in SI units. The figures are those of Unitree's model as published in MuJoCo Menagerie (BSD-3-Clause)
# and configured by MuJoCo Playground (Apache-2.0). Links are those of the front right leg.
# `axes` turns the principal axes into the link's frame, and is scalar-first.
hip_offset: [0.1881, 0.04675]
thigh_offset: 0.08
segment: 0.213
foot_radius: 0.023
trunk_half_size: [0.13, 0.09, 0.05]
imu: [-0.01592, -0.06659, -0.00617]
armature: 0.005
trunk:
  mass: 5.204
  com: [0.0223, 0.002, -0.0005]
  inertia: [0.0716565, 0.0630105, 0.0168101]
  axes: [-0.00342088, 0.705204, 0.000106698, 0.708996]
hip:
  mass: 0.68
  com: [-0.0049166, 0.00762615, -0.00008865]
  inertia: [0.000734064, 0.000468438, 0.000398719]
  axes: [0.507341, 0.514169, 0.495027, 0.482891]
  range: [-0.863, 0.863]
  torque_limit: 23.7
  friction: 0.3
thigh:
  mass: 1.009
  com: [-0.00304722, 0.019315, -0.0305004]
  inertia: [0.00478717, 0.00460903, 0.000709268]
  axes: [0.65243, -0.0272313, 0.0775126, 0.753383]
  range: [-0.686, 4.501]
  torque_limit: 23.7
  friction: 0.3
calf:
  mass: 0.195862
  com: [0.00429862, 0.000976676, -0.146197]
  inertia: [0.00149767, 0.00148468, 0.0000358427]
  axes: [0.691246, 0.00357467, 0.00511118, 0.722592]
  range: [-2.818, -0.888]
  torque_limit: 35.55
  friction: 1.0
