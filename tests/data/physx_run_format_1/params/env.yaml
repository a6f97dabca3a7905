class_type: isaaclab.envs.manager_based_rl_env:ManagerBasedRLEnv
sim:
  device: cpu
  dt: 0.004
  gravity: !!python/tuple
  - 0
  - 0
  - 0
  physics_prim_path: /physicsScene
  physics_material:
    func: isaaclab.sim.spawners.materials.physics_materials:spawn_rigid_body_material
    static_friction: 0.5
    dynamic_friction: 0.5
    restitution: 0.0
    density: null
    _usd_applied_schema: null
    _usd_field_exceptions: {}
    _usd_namespace: physics
  use_fabric: true
  render_interval: 1
  enable_scene_query_support: false
  use_newton_actuators: true
  physics:
    class_type: isaaclab_ov.physics.ovphysx_manager:OvPhysxManager
    launcher_type: null
    deterministic: false
    cooked_collider_cache_dir: /tmp/ovphysx_derived_data_cache_0
    enable_enhanced_determinism: false
    enable_external_forces_every_iteration: true
    gpu_max_rigid_contact_count: 8388608
    gpu_max_rigid_patch_count: 163840
    gpu_found_lost_pairs_capacity: 2097152
    gpu_found_lost_aggregate_pairs_capacity: 33554432
    gpu_total_aggregate_pairs_capacity: 2097152
    gpu_collision_stack_size: 67108864
  create_stage_in_memory: false
  logging_level: WARNING
  save_logs_to_file: true
  log_dir: null
  visualizer_cfgs: []
  default_visualizer_cfg: null
ui_window_class_type: isaaclab.envs.ui.manager_based_rl_env_window:ManagerBasedRLEnvWindow
seed: 7
decimation: 1
scene:
  class_type: isaaclab.scene.interactive_scene:InteractiveScene
  num_envs: 4
  env_spacing: 2.0
  lazy_sensor_update: true
  replicate_physics: true
  filter_collisions: true
  clone_in_fabric: false
  clone_cfg:
    clone_strategy: isaaclab.cloner.cloner_strategies:sequential
    clone_combinations: []
    clone_template: /World/envs/env_{}
    replicate_physics: true
  robot:
    class_type: isaaclab.assets.articulation.articulation:Articulation
    cloning_contexts: null
    prim_path: /World/envs/env_[^/]+/Robot
    spawn:
      func: isaaclab.sim.spawners.from_files.from_files:spawn_from_usd
      visible: true
      semantic_tags: null
      copy_from_source: true
      spawn_path: /World/envs/env_0/Robot
      mass_props: null
      deformable_props: null
      volume_deformable_props: null
      surface_deformable_props: null
      mass_props_create_if_missing: false
      rigid_props: null
      collision_props: null
      activate_contact_sensors: false
      scale: null
      articulation_props: null
      articulation_props_create_if_missing: false
      fix_root_link: null
      fixed_tendons_props: null
      spatial_tendons_props: null
      joint_drive_props: null
      joint_drive_props_create_if_missing: false
      ensure_drives_exist: false
      visual_material_path: material
      visual_material: null
      visual_material_bindings: {}
      physics_material_path: material
      physics_material: null
      usd_path: assets/actionlab_assets/data/go1.usda
      variants: null
      make_uninstanceable: false
    init_state:
      pos: !!python/tuple
      - 0.0
      - 0.0
      - 0.278
      rot: !!python/tuple
      - 0.0
      - 0.0
      - 0.0
      - 1.0
      lin_vel: !!python/tuple
      - 0.0
      - 0.0
      - 0.0
      ang_vel: !!python/tuple
      - 0.0
      - 0.0
      - 0.0
      joint_pos:
        .R_hip_joint: 0.1
        .L_hip_joint: -0.1
        .*_thigh_joint: 0.9
        .*_calf_joint: -1.8
      joint_vel:
        .*: 0.0
    collision_group: 0
    debug_vis: false
    disable_shape_checks: null
    articulation_root_prim_path: null
    soft_joint_pos_limit_factor: 1.0
    joint_ordering: null
    body_ordering: null
    actuators:
      legs:
        class_type: isaaclab.actuators.actuator_pd:ImplicitActuator
        joint_names_expr:
        - .*
        actuator_effort_limit: null
        actuator_velocity_limit: null
        joint_effort_limit:
          .*_hip_joint: 23.7
          .*_thigh_joint: 23.7
          .*_calf_joint: 35.55
        joint_velocity_limit: 100.0
        effort_limit_sim: null
        velocity_limit_sim: null
        stiffness: 35.0
        damping: 0.5
        armature: 0.005
        friction:
          .*_hip_joint: 0.3
          .*_thigh_joint: 0.3
          .*_calf_joint: 1.0
        dynamic_friction:
          .*_hip_joint: 0.3
          .*_thigh_joint: 0.3
          .*_calf_joint: 1.0
        viscous_friction: null
        effort_limit: null
        velocity_limit: null
    actuator_value_resolution_debug_print: false
recorders:
  dataset_file_handler_class_type: isaaclab.utils.datasets.hdf5_dataset_file_handler:HDF5DatasetFileHandler
  dataset_export_dir_path: /tmp/isaaclab/logs
  dataset_filename: dataset
  dataset_export_mode: 1
  export_in_record_pre_reset: true
  export_in_close: false
  dataset_compression: true
observations:
  policy:
    concatenate_terms: true
    concatenate_dim: -1
    enable_corruption: false
    history_length: null
    flatten_history_dim: true
    history_order: term
    position:
      func: isaaclab.envs.mdp.observations:joint_pos_rel
      params: {}
      modifiers: null
      noise: null
      clip: null
      scale: null
      delay_min_lag: 0
      delay_max_lag: 0
      delay_hold_prob: 1.0
      history_length: 0
      flatten_history_dim: true
    velocity:
      func: isaaclab.envs.mdp.observations:joint_vel_rel
      params: {}
      modifiers: null
      noise: null
      clip: null
      scale: 0.1
      delay_min_lag: 0
      delay_max_lag: 0
      delay_hold_prob: 1.0
      history_length: 0
      flatten_history_dim: true
    last_action:
      func: isaaclab.envs.mdp.observations:last_action
      params: {}
      modifiers: null
      noise: null
      clip: null
      scale: null
      delay_min_lag: 0
      delay_max_lag: 0
      delay_hold_prob: 1.0
      history_length: 0
      flatten_history_dim: true
actions:
  legs:
    class_type: isaaclab.envs.mdp.actions.joint_actions:JointPositionAction
    asset_name: robot
    debug_vis: false
    clip: null
    joint_names:
    - .*
    scale: 0.5
    offset: 0.0
    preserve_order: false
    use_default_offset: true
events:
  start:
    func: legs_task:at_start
    params: {}
    mode: reset
    interval_range_s: null
    is_global_time: false
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
  step:
    func: legs_task:after_step
    params: {}
    mode: interval
    interval_range_s: !!python/tuple
    - 0
    - 0
    is_global_time: true
    resample_interval_on_reset: true
    min_step_count_between_reset: 0
rerender_on_reset: false
num_rerenders_on_reset: 0
wait_for_textures: true
xr: null
teleop_devices:
  devices: {}
isaac_teleop: null
export_io_descriptors: false
log_dir: logs/rsl_rl/legs/2027-01-04_18-35-05
video_recorders: []
viewer:
  eye: !!python/tuple
  - 7.5
  - 7.5
  - 7.5
  lookat: !!python/tuple
  - 0.0
  - 0.0
  - 0.0
  cam_prim_path: /OmniverseKit_Persp
  resolution: !!python/tuple
  - 1280
  - 720
  origin_type: world
  env_index: 0
  asset_name: null
  body_name: null
is_finite_horizon: false
compute_final_obs: true
episode_length_s: 100.0
rewards:
  speed:
    func: isaaclab.envs.mdp.rewards:joint_vel_l2
    params: {}
    weight: -0.01
terminations:
  time_out:
    func: isaaclab.envs.mdp.terminations:time_out
    params: {}
    time_out: true
  diverged:
    func: actionlab.mdp.terminations:diverged
    params: {}
    time_out: false
curriculum: null
commands: null
