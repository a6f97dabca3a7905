motor: {torque_limit: 24, speed_limit: 70, torque_constant: 1.15, response_time: 0.008, delay: 0.01, friction: 0.4}
