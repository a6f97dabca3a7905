/* The exported evoBOT controller on a linear model of the robot. It has not been tried on hardware.
 *
 *   actionlab export evobot --out export
 *   cc -O3 -Iexport examples/balance.c export/controller.c -lm -o balance && ./balance
 */
#include <stdio.h>

#include "controller.h"

int main(void) {
    const float dt = 0.001f, radius = 0.11f; /* a motor loop of 1 kHz */
    const int loops_per_step = (int)(CONTROLLER_PERIOD / dt + 0.5);
    float speed = 0.0f, pitch = 0.1f, pitch_rate = 0.0f, torque[CONTROLLER_JOINTS];
    controller_readings readings = {.command = {0.5f, 0.0f}};
    controller c;

    controller_reset(&c);
    for (int loop = 0; loop < 5000; ++loop) {
        /* On a robot: read the sensors. */
        readings.forward_velocity[0] = speed;
        readings.pitch[0] = pitch;
        readings.pitch_rate[0] = pitch_rate;
        readings.joint_velocity[0] = readings.joint_velocity[1] = speed / radius - pitch_rate;

        if (loop % loops_per_step == 0) controller_step(&c, &readings);
        if (controller_torque(&c, readings.joint_position, readings.joint_velocity, torque) != CONTROLLER_OK) return 1;

        /* On a robot: send the torques. */
        const float total = torque[0] + torque[1];
        speed += dt * (0.42f * total - 9.9f * pitch);
        pitch_rate += dt * (40.4f * pitch - 1.01f * total);
        pitch += dt * pitch_rate;
    }
    printf("Commanded 0.5 m/s; after five seconds the speed is %.3f\n", speed);
    return 0;
}
