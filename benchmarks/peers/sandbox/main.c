// The peer that works as a replica's sandbox does. benchmarks/driver/engines.py describes the requests and the answers.
// `sandbox MODULE OUT` only compiles the module, and `load` takes what that writes.
#include <inttypes.h>
#include <time.h>

#include "executor.h"

// The canister that `load` installs.
static Canister* loaded;

static double processor_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static FILE* open_file(const char* path, const char* mode) {
  FILE* file = fopen(path, mode);
  if (!file) FAIL("%s: %m", path);
  return file;
}

static Bytes read_file(const char* path) {
  FILE* file = open_file(path, "rb");
  Bytes contents = {0};
  char block[1 << 16];
  while (!feof(file) && !ferror(file)) append(&contents, block, fread(block, 1, sizeof block, file));
  if (ferror(file) || fclose(file) != 0) FAIL("%s: %m", path);
  return contents;
}

static Bytes view_of(char* text) { return (Bytes){.data = (uint8_t*)text, .size = strlen(text)}; }

static char* next_word(char** rest) {
  char* word = strsep(rest, " \n");
  if (!word) FAIL("a line ends too soon");
  return word;
}

static int digit_of(char character) { return character <= '9' ? character - '0' : character - 'a' + 10; }

/// The bytes overwrite their text.
static Bytes from_hex(char* text) {
  Bytes bytes = view_of(text);
  bytes.size /= 2;
  for (size_t i = 0; i < bytes.size; i++) bytes.data[i] = digit_of(text[2 * i]) << 4 | digit_of(text[2 * i + 1]);
  return bytes;
}

static void answer_load(const char* path) {
  const double start = processor_seconds();
  load(path);
  loaded = canister_at(&(Bytes){.data = (uint8_t[]){0, 1, 1}, .size = 3});
  printf("%f\n", processor_seconds() - start);
}

static void answer_call(char* method, uint32_t number) {
  if (!loaded) FAIL("no module is loaded");
  uint8_t argument[11] = "DIDL\x00\x01\x79";
  memcpy(argument + 7, &number, sizeof number);
  const Bytes anonymous = {.data = (uint8_t[]){4}, .size = 1};
  const Message message = {kUpdate, loaded, anonymous, view_of(method), {.data = argument, .size = sizeof argument}};
  Bytes reply = {0};
  const double start = processor_seconds();
  deliver(&message, &reply);
  const double seconds = processor_seconds() - start;

  uint64_t value;
  if (reply.size != 7 + sizeof value || memcmp(reply.data, "DIDL\x00\x01\x78", 7) != 0)
    FAIL("the reply is not a nat64");
  memcpy(&value, reply.data + 7, sizeof value);
  printf("%f %" PRIu64 "\n", seconds, value);
  free(reply.data);
}

static Message parse_message(char** rest) {
  Message message = {.kind = strcmp(next_word(rest), "query") == 0 ? kQuery : kUpdate};
  const Bytes id = from_hex(next_word(rest));
  message.canister = canister_at(&id);
  message.sender = from_hex(next_word(rest));
  message.method = view_of(next_word(rest));
  message.argument = from_hex(next_word(rest));
  return message;
}

static void answer_send(const char* path) {
  Bytes text = read_file(path);
  append(&text, "", 1);
  Bytes list = {0};
  for (char* rest = (char*)text.data; rest && *rest;) {
    const Message message = parse_message(&rest);
    append(&list, &message, sizeof message);
  }
  const Message* messages = (const Message*)list.data;
  const size_t count = list.size / sizeof *messages;
  Bytes* replies = calloc(count, sizeof *replies);

  const double start = processor_seconds();
  for (size_t i = 0; i < count; i++) deliver(&messages[i], &replies[i]);
  printf("%f", processor_seconds() - start);

  for (size_t i = 0; i < count; i++) {
    putchar(i == 0 ? ' ' : ',');
    for (size_t at = 0; at < replies[i].size; at++) printf("%02x", replies[i].data[at]);
    free(replies[i].data);
  }
  putchar('\n');
  free(replies);
  free(list.data);
  free(text.data);
}

static void serve(void) {
  char* line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    line[strcspn(line, "\n")] = 0;
    char* rest = line;
    char* word = next_word(&rest);
    if (!rest) FAIL("the request '%s' has no argument", word);
    if (strcmp(word, "load") == 0) {
      answer_load(rest);
    } else if (strcmp(word, "send") == 0) {
      answer_send(rest);
    } else {
      answer_call(word, strtoul(rest, NULL, 10));
    }
    fflush(stdout);
  }
  free(line);
}

static void compile_file(const char* from, const char* to) {
  const Bytes module = read_file(from);
  const Text code = compile(&module);
  FILE* file = open_file(to, "wb");
  if (fwrite(code.data, 1, code.size, file) != code.size || fclose(file) != 0) FAIL("%s: %m", to);
}

int main(int count, char** arguments) {
  if (count != 1 && count != 3) FAIL("usage: sandbox [MODULE OUT]");
  start_engine();
  if (count == 3) {
    compile_file(arguments[1], arguments[2]);
  } else {
    serve();
  }
}
