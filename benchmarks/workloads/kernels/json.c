// Writes random JSON and parses it back: bytes, decimal conversion and recursive descent.
#include "kernel.h"

enum { kDocumentsPerRound = 800, kDepth = 4, kMostMembers = 6 };
static char text[1 << 17];

static char* write_number(char* out, u32 number) {
  char digits[10];
  int count = 0;
  do digits[count++] = (char)('0' + number % 10);
  while (number /= 10);
  while (count) *out++ = digits[--count];
  return out;
}

static char* write_string(char* out, u64* random) {
  *out++ = '"';
  for (u32 left = 3 + next_random(random) % 14; left; left--) {
    const char character = "abcdefghijklmnopqrstuvwxyz _-.\"\\"[next_random(random) % 32];
    if (character == '"' || character == '\\') *out++ = '\\';
    *out++ = character;
  }
  *out++ = '"';
  return out;
}

static char* write_value(char* out, u64* random, int depth) {
  const u32 kind = depth == kDepth ? 3 : next_random(random) % (depth ? 4 : 2);
  if (kind == 0) return write_number(out, next_random(random) >> 4);
  if (kind == 1) return write_string(out, random);
  const bool is_object = kind == 3;
  *out++ = is_object ? '{' : '[';
  for (u32 left = 1 + next_random(random) % kMostMembers; left; left--) {
    if (is_object) {
      out = write_string(out, random);
      *out++ = ':';
    }
    out = write_value(out, random, depth - 1);
    if (left > 1) *out++ = ',';
  }
  *out++ = is_object ? '}' : ']';
  return out;
}

typedef struct {
  const char* at;
  u64 sum;
} Parser;

static void parse_value(Parser* parser) {
  const char first = *parser->at++;
  u64 value = 0;
  if (first == '{' || first == '[') {
    char separator;
    do {
      parse_value(parser);
      separator = *parser->at++;
      value++;
    } while (separator == ',' || separator == ':');
  } else if (first == '"') {
    for (char character; (character = *parser->at++) != '"';) {
      value = value * 33 + (u8)(character == '\\' ? *parser->at++ : character);
    }
  } else {
    for (value = first - '0'; *parser->at >= '0' && *parser->at <= '9';) value = value * 10 + (*parser->at++ - '0');
  }
  parser->sum = mix(parser->sum, value);
}

u64 run(u32 rounds) {
  u64 random = 1;
  Parser parser = {0};
  for (u32 document = 0; document < rounds * kDocumentsPerRound; document++) {
    write_value(text, &random, kDepth);
    parser.at = text;
    parse_value(&parser);
  }
  return parser.sum;
}
