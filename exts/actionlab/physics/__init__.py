"""The MuJoCo CPU solver and the physics presets."""
