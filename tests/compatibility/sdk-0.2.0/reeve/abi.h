/* The boundary between the server and a module. Plain C; only bytes and numbers cross it.
 *
 * Each side offers the other one function, `call`, which takes an operation's number and one flat message and may
 * answer with another. Nothing in a message is a pointer, so a call can be carried to another process unchanged.
 * operations.h lists the operations and their messages.
 *
 * Within a major version things only grow: tables gain members and carry their size, operations gain numbers, and
 * messages gain fields at their end. */
#ifndef REEVE_ABI_H
#define REEVE_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REEVE_ABI_MAJOR 1

/* The name of the one symbol that a module exports, a reeve_entry_function. */
#define REEVE_ENTRY_SYMBOL "reeve_module_entry"

/* Valid only during the call that it is passed to. */
typedef struct reeve_bytes {
  const char* data;
  size_t size;
} reeve_bytes;

/* Where a call puts its answer. The pieces given to `append` make up one message. */
typedef struct reeve_sink {
  void* state;
  void (*append)(void* state, reeve_bytes piece);
} reeve_sink;

/* Returns a reeve_status (operations.h). No exception may leave it. Any number of threads may be in it at once, and
 * a call in one direction may make calls in the other. */
typedef uint32_t (*reeve_call_function)(void* context, uint32_t operation, reeve_bytes message, reeve_sink answer);

/* The server, as a module sees it. It stays valid for as long as the module is mapped. */
typedef struct reeve_host {
  uint32_t size; /* of this table, as the server was built */
  void* context; /* names the application and the module; the first argument of `call` */
  reeve_call_function call;
} reeve_host;

/* A module, as the server sees it. */
typedef struct reeve_module {
  uint32_t abi_major; /* first in every major version */
  uint32_t size;      /* of this table, as the module was built */
  /* Called once, before anything else. Returns the first argument of `call`. Runs no application code. */
  void* (*attach)(const reeve_host* host);
  reeve_call_function call;
} reeve_module;

typedef const reeve_module* (*reeve_entry_function)(void);

#ifdef __cplusplus
}
#endif

#endif
