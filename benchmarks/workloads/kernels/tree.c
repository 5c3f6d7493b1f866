// An AVL tree under random insertions, removals and look-ups: recursion, pointers and branches that do not predict.
#include "kernel.h"

enum { kKeys = 1 << 14, kStepsPerRound = 20000 };

typedef struct Node {
  struct Node* child[2];
  u32 key;
  int height;
} Node;

static Node pool[kKeys];
static Node* free_nodes;

static int height(const Node* node) { return node ? node->height : 0; }

static Node* measured(Node* node) {
  const int left = height(node->child[0]), right = height(node->child[1]);
  node->height = 1 + (left > right ? left : right);
  return node;
}

static Node* lift(Node* node, int side) {
  Node* top = node->child[side];
  node->child[side] = top->child[!side];
  top->child[!side] = measured(node);
  return measured(top);
}

static Node* balanced(Node* node) {
  const int lean = height(node->child[1]) - height(node->child[0]);
  if (lean >= -1 && lean <= 1) return measured(node);
  const int side = lean > 0;
  Node* heavy = node->child[side];
  if (height(heavy->child[!side]) > height(heavy->child[side])) node->child[side] = lift(heavy, !side);
  return lift(node, side);
}

static Node* insert(Node* node, u32 key) {
  if (!node) {
    node = free_nodes;
    free_nodes = node->child[0];
    *node = (Node){.key = key, .height = 1};
    return node;
  }
  if (key == node->key) return node;
  node->child[key > node->key] = insert(node->child[key > node->key], key);
  return balanced(node);
}

static Node* erase(Node* node, u32 key) {
  if (!node) return NULL;
  if (key != node->key) {
    node->child[key > node->key] = erase(node->child[key > node->key], key);
  } else if (node->child[0] && node->child[1]) {
    const Node* successor = node->child[1];
    while (successor->child[0]) successor = successor->child[0];
    node->key = successor->key;
    node->child[1] = erase(node->child[1], node->key);
  } else {
    Node* rest = node->child[!node->child[0]];
    node->child[0] = free_nodes;
    free_nodes = node;
    return rest;
  }
  return balanced(node);
}

static u32 depth_of(const Node* node, u32 key) {
  u32 depth = 0;
  for (; node && node->key != key; depth++) node = node->child[key > node->key];
  return depth;
}

u64 run(u32 rounds) {
  for (size_t i = 0; i < kKeys; i++) pool[i].child[0] = i + 1 < kKeys ? &pool[i + 1] : NULL;
  free_nodes = pool;
  Node* root = NULL;
  u64 random = 1, sum = 0;
  for (u32 step = 0; step < rounds * kStepsPerRound; step++) {
    const u32 key = next_random(&random) % kKeys;
    root = step % 3 ? insert(root, key) : erase(root, key);
    sum = mix(sum, depth_of(root, next_random(&random) % kKeys));
  }
  return sum;
}
