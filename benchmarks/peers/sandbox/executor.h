// Runs each execution on an instance of its own, as a replica's sandbox does.
#pragma once

#include "system_api.h"

typedef enum { kUpdate, kQuery } Kind;

typedef struct {
  Kind kind;
  Canister* canister;
  Bytes sender;
  Bytes method;
  Bytes argument;
} Message;

void start_engine(void);

/// Gives the machine code of a module that benchmarks/driver/sandboxed.py wrote.
Text compile(const Bytes* module);

/// Deletes all canisters, and takes the code of later ones from this file of machine code.
void load(const char* path);

/// Installs the code there if the id is new.
Canister* canister_at(const Bytes* id);

/// Runs the message and all the executions that it causes, and appends the reply.
void deliver(const Message* message, Bytes* reply);
