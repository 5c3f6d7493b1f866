// A stack machine that sums the lengths of Collatz sequences: one br_table, and segments of a few instructions.
#include "kernel.h"

enum { kPush, kLoad, kStore, kAdd, kMultiply, kAnd, kShiftRight, kLess, kJump, kJumpUnless, kHalt };
enum { kStart, kLimit, kValue, kSteps, kVariables };
enum { kOuter = 0, kInner = 11, kEven = 44, kNext = 53, kDone = 62 };

// Not constant, so that the compiler cannot specialise the machine to it.
// clang-format off
u8 program[] = {
  [kOuter] = kLoad, kStart, kLoad, kLimit, kLess, kJumpUnless, kDone, kLoad, kStart, kStore, kValue,
  [kInner] = kPush, 1, kLoad, kValue, kLess, kJumpUnless, kNext,
             kLoad, kSteps, kPush, 1, kAdd, kStore, kSteps,
             kLoad, kValue, kPush, 1, kAnd, kJumpUnless, kEven,
             kLoad, kValue, kPush, 3, kMultiply, kPush, 1, kAdd, kStore, kValue, kJump, kInner,
  [kEven] =  kLoad, kValue, kPush, 1, kShiftRight, kStore, kValue, kJump, kInner,
  [kNext] =  kLoad, kStart, kPush, 1, kAdd, kStore, kStart, kJump, kOuter,
  [kDone] =  kHalt,
};
// clang-format on

static void execute(u64* variables) {
  u64 stack[16];
  u64* top = stack;
  for (const u8* at = program;;) {
    switch (*at++) {
      case kPush: *++top = *at++; break;
      case kLoad: *++top = variables[*at++]; break;
      case kStore: variables[*at++] = *top--; break;
      case kAdd: top--, top[0] += top[1]; break;
      case kMultiply: top--, top[0] *= top[1]; break;
      case kAnd: top--, top[0] &= top[1]; break;
      case kShiftRight: top--, top[0] >>= top[1]; break;
      case kLess: top--, top[0] = top[0] < top[1]; break;
      case kJump: at = program + *at; break;
      case kJumpUnless: at = *top-- ? at + 1 : program + *at; break;
      default: return;
    }
  }
}

u64 run(u32 rounds) {
  u64 variables[kVariables] = {[kStart] = 1, [kLimit] = (u64)rounds * 1500};
  execute(variables);
  return variables[kSteps];
}
