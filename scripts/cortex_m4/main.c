/* Runs the controller on QEMU's Cortex-M4F board. Prints each step's torques and SysTick ticks, then the stack used. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "controller.h"
#include "samples.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TICKS REGISTER(0xE000E018)
#define PAINT 0xA5A5A5A5u
#define PAINTED 2048

extern void _start(void);

static void reset(void) {
    REGISTER(0xE000ED88) |= 0xFu << 20; /* the FPU */
    REGISTER(0xE000E014) = 0xFFFFFF;
    REGISTER(0xE000E010) = 5; /* SysTick counts down at the processor's clock */
    _start();
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {(void (*)(void))0x20400000, reset};

int main(void) {
    static controller c;
    int deepest = 0;
    controller_reset(&c);
    for (unsigned k = 0; k < sizeof samples / sizeof samples[0]; ++k) {
        controller_readings readings;
        float torque[CONTROLLER_JOINTS];
        volatile uint32_t *top;
        memcpy(&readings, samples[k], sizeof readings);
        __asm__ volatile("mov %0, sp" : "=r"(top));
        for (int i = 1; i <= PAINTED; ++i) top[-i] = PAINT;

        const uint32_t start = TICKS;
        controller_step(&c, &readings);
        const uint32_t middle = TICKS;
        for (int i = 0; i < 40; ++i) controller_torque(&c, readings.joint_position, readings.joint_velocity, torque);
        const uint32_t end = TICKS;

        for (int i = deepest + 1; i <= PAINTED; ++i)
            if (top[-i] != PAINT) deepest = i;
        printf("%lu %lu %d", (start - middle) & 0xFFFFFF, (middle - end) & 0xFFFFFF, 4 * deepest + (int)(sizeof c + sizeof readings));
        for (int j = 0; j < CONTROLLER_JOINTS; ++j) printf(" %.7f", torque[j]);
        printf("\n");
    }
    return 0;
}
