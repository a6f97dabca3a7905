"""Cartpole, BallBalance and FrankaCabinet of OmniIsaacGymEnvs, as used in Eßer's section 5.3.2."""
