// A float matrix product and an integer image filter on 128-bit vectors, as in on-chain inference.
#include "kernel.h"

typedef float Floats __attribute__((vector_size(16)));
typedef uint16_t Words __attribute__((vector_size(16)));
typedef u8 Pixels __attribute__((vector_size(8), aligned(1)));

enum { kSide = 128, kRowVectors = kSide / 4, kWidth = 256, kPixels = kWidth * kWidth, kPassesPerRound = 20 };
static float weights[kSide][kSide];
static Floats layers[2][kSide][kRowVectors];
static u8 images[2][kPixels];

static void multiply(Floats out[kSide][kRowVectors], Floats in[kSide][kRowVectors]) {
  for (int row = 0; row < kSide; row++) {
    for (int column = 0; column < kRowVectors; column += 4) {
      Floats sums[4] = {0};
      for (int k = 0; k < kSide; k++) {
        for (int i = 0; i < 4; i++) sums[i] += weights[row][k] * in[k][column + i];
      }
      for (int i = 0; i < 4; i++) out[row][column + i] = sums[i];
    }
  }
}

static Words widen(const u8* at) { return __builtin_convertvector(*(const Pixels*)at, Words); }
static Words blur_row(const u8* at) { return widen(at - 1) + 2 * widen(at) + widen(at + 1); }

// Blurs, and mixes the original back in so that the image never turns flat.
static void filter(u8* out, const u8* in) {
  for (int at = kWidth + 8; at < kPixels - kWidth - 8; at += 8) {
    const Words blurred = (blur_row(in + at - kWidth) + 2 * blur_row(in + at) + blur_row(in + at + kWidth)) >> 4;
    *(Pixels*)(out + at) = __builtin_convertvector(blurred ^ widen(in + at + 3), Pixels);
  }
}

u64 run(u32 rounds) {
  u64 random = 1, sum = 0;
  for (int row = 0; row < kSide; row++) {
    for (int column = 0; column < kSide; column++) {
      weights[row][column] = (float)(next_random(&random) % 1024) / (511.5F * kSide);
      layers[0][row][column / 4][column % 4] = (float)(next_random(&random) % 1024);
    }
  }
  fill_randomly(&images[0][0], sizeof images, 2);
  for (u32 pass = 0; pass < rounds * kPassesPerRound; pass++) {
    multiply(layers[(pass + 1) % 2], layers[pass % 2]);
    for (int i = 0; i < 4; i++) filter(images[(i + 1) % 2], images[i % 2]);
  }
  for (int row = 0; row < kSide; row++) sum = mix(sum, (u64)(layers[0][row][row / 4][row % 4] * 1024));
  for (int at = 0; at < kPixels; at++) sum = mix(sum, images[0][at]);
  return sum;
}
