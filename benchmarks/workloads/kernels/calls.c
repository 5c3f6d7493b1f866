// Small functions called directly and through pointers: what entering and leaving a function costs.
#include "kernel.h"

enum { kNodes = 1023, kEvaluationsPerRound = 500, kFibonacci = 29 };

typedef struct Expression {
  u32 (*evaluate)(const struct Expression*, u32 x);
  const struct Expression *left, *right;
  u32 value;
} Expression;

static Expression nodes[kNodes];

static u32 evaluate(const Expression* node, u32 x) { return node->evaluate(node, x); }
static u32 constant(const Expression* node, u32 x __attribute__((unused))) { return node->value; }
static u32 variable(const Expression* node, u32 x) { return x + node->value; }
static u32 sum(const Expression* node, u32 x) { return evaluate(node->left, x) + evaluate(node->right, x); }
static u32 product(const Expression* node, u32 x) { return evaluate(node->left, x) * (evaluate(node->right, x) | 1); }
static u32 compose(const Expression* node, u32 x) { return evaluate(node->left, evaluate(node->right, x)) ^ x; }

static u32 fibonacci(u32 n, u32 first) { return n < 2 ? first + n : fibonacci(n - 1, first) + fibonacci(n - 2, first); }

u64 run(u32 rounds) {
  u64 random = 1, result = 0;
  for (size_t i = 0; i < kNodes; i++) {
    const u32 choice = next_random(&random);
    if (2 * i + 1 < kNodes) {
      const u32 kind = choice % 3;
      nodes[i] = (Expression){kind == 0 ? sum : kind == 1 ? product : compose, &nodes[2 * i + 1], &nodes[2 * i + 2], 0};
    } else {
      nodes[i] = (Expression){.evaluate = choice % 4 ? variable : constant, .value = choice};
    }
  }
  for (u32 round = 0; round < rounds; round++) {
    result = mix(result, fibonacci(kFibonacci, round));
    for (u32 i = 0; i < kEvaluationsPerRound; i++) result = mix(result, evaluate(nodes, (u32)result));
  }
  return result;
}
