/* The controller for ActionLab-RCCar-Park, written by actionlab. C99; no heap; needs only math.h. */
#ifndef CONTROLLER_H
#define CONTROLLER_H

#ifdef __cplusplus
extern "C" {
#endif

#define CONTROLLER_FORMAT 1
#define CONTROLLER_PERIOD 0.03333333333333333 /* seconds between calls of controller_step */
#define CONTROLLER_MOTOR_PERIOD 0.03333333333333333 /* seconds between torque updates in training; faster is fine */
#define CONTROLLER_ACTIONS 2
#define CONTROLLER_JOINTS 0
#define CONTROLLER_FEATURES 17

enum { CONTROLLER_OK = 0, CONTROLLER_NOT_FINITE = -1, CONTROLLER_NO_ACTION = -2, CONTROLLER_UNKNOWN_JOINT = -3 };

typedef struct {
    float position[2]; /* [m] x and y of the car in the goal's frame */
    float heading[2]; /* [1] sine and cosine of the heading in the goal's frame */
    float velocity[3]; /* [m/s, m/s, rad/s] velocity along the goal's x and y, and yaw rate */
    float in_car_frame[4]; /* [m, m, m/s, m/s] the position and the velocity above, turned into the car's frame */
} controller_readings;

typedef struct {
    unsigned long long step;          /* control steps since the reset */
    int hold;                         /* control steps for which the action still applies, the present one included */
    int valid;                        /* whether the last step gave an action */
    float action[CONTROLLER_ACTIONS];
    float features[CONTROLLER_FEATURES];
} controller;

/* Call before the first step, and whenever the policy takes over the robot again. */
void controller_reset(controller *c);

/* Call every CONTROLLER_PERIOD. It runs the network only when a decision is due, and sets c->action and c->hold.
 * If a reading is not finite it returns CONTROLLER_NOT_FINITE and zeroes the action. The next good step decides anew. */
int controller_step(controller *c, const controller_readings *readings);

#ifdef __cplusplus
}
#endif

#endif
