// Gravity between 32 bodies: double-precision arithmetic, each stored result of which needs its NaN made canonical.
#include "kernel.h"

enum { kBodies = 32, kStepsPerRound = 2000 };
static const double kTimeStep = 0.001, kSoftening = 0.01;

typedef struct {
  double position[3], velocity[3], mass;
} Body;

static Body bodies[kBodies];

static void attract(Body* a, Body* b) {
  double offset[3], squared = kSoftening;
  for (int axis = 0; axis < 3; axis++) {
    offset[axis] = a->position[axis] - b->position[axis];
    squared += offset[axis] * offset[axis];
  }
  const double pull = kTimeStep / (squared * __builtin_sqrt(squared));
  for (int axis = 0; axis < 3; axis++) {
    a->velocity[axis] -= offset[axis] * b->mass * pull;
    b->velocity[axis] += offset[axis] * a->mass * pull;
  }
}

u64 run(u32 rounds) {
  u64 random = 1, sum = 0;
  for (int i = 0; i < kBodies; i++) {
    bodies[i] = (Body){.mass = 0.5 + next_random(&random) * 0x1p-32};
    for (int axis = 0; axis < 3; axis++) bodies[i].position[axis] = next_random(&random) * 0x1p-29;
  }
  for (u32 step = 0; step < rounds * kStepsPerRound; step++) {
    for (int i = 0; i < kBodies; i++) {
      for (int j = i + 1; j < kBodies; j++) attract(&bodies[i], &bodies[j]);
      for (int axis = 0; axis < 3; axis++) bodies[i].position[axis] += kTimeStep * bodies[i].velocity[axis];
    }
  }
  for (int i = 0; i < kBodies; i++) sum = mix(sum, (u64)(int64_t)(bodies[i].position[0] * 1e9));
  return sum;
}
