"""Export of the whole controller, from sensor readings to torques, as ONNX and C."""
