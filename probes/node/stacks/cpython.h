/* Finds CPython in a process, and knows where each version keeps what a stack is made of. */
#pragma once

#include "probes/node/stacks/remote_memory.h"

/* Byte offsets, the same on x86-64 and aarch64. */
struct offsets {
    uint16_t interpreters, next_interpreter, threads, collecting;
    uint16_t previous_thread, next_thread, thread_interpreter, frame;
    uint16_t cframe_frame;                  /* in 3.11 and 3.12, `frame` leads to a C frame first */
    uint16_t caller, code, position, owner; /* of a frame; `owner` is 0 before 3.12 */
    uint16_t function, file, first_line, line_table, names, bytecode, thread_bytecodes;
    uint16_t type, length, bytes, items; /* of any object, and of strings, bytes and tuples */
    uint16_t text_state, text_kind_bit, ascii_text, wide_text;
};

struct cpython {
    struct remote remote;
    int minor; /* of version 3 */
    struct offsets at;
    uint64_t runtime, code_type;
    uint64_t serial; /* tells it from what had its pid or its addresses before */
};

enum attachment {
    ATTACHED,
    ATTACH_NO_PYTHON, /* as yet */
    ATTACH_DENIED, /* not to be tried again: each refusal by Yama is a line in the kernel's log */
    ATTACH_UNKNOWN_VERSION,
};

enum { PROBLEM_BYTES = 200 };

/* Where it fails, `problem` says why and what would help. */
enum attachment cpython_attach(struct cpython *python, pid_t pid, char problem[PROBLEM_BYTES]);
/* The same for `python->remote`, in which an ELF object starts at that address. */
enum attachment cpython_attach_at(struct cpython *python, uint64_t start,
                                  char problem[PROBLEM_BYTES]);
