/* What every fake driver shares. A fake does what the file `<its own path>.script` says.
 *
 * Each line is `device<TAB>name<TAB>value`, where the device is a number or `*`, and a later line wins.
 * The name `fault:<function>` makes that function misbehave; see `fault`. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include <stddef.h>

#define NO_DEVICE (-1)

/* The value under a printf-style name, or NULL. */
const char *lookup(int device, const char *format, ...) __attribute__((format(printf, 2, 3)));
long long number(int device, const char *name, long long fallback);
const char *text(int device, const char *name, const char *fallback);
/* Decodes hex into `bytes`, if that is not NULL, and returns the length. */
size_t unhex(const char *hex, void *bytes, size_t capacity);

/* Does what `fault:<function>` lists, in order, and returns its status code or 0:
 * print, flood, segv, abort, exit, hang, fork, alone, sleep=<ms>, lock=<file>, log=<file>,
 * needs-no=<variable>, or a number. `fault:*` stands for every function that has no line of its own. */
int fault(int device, const char *function);

/* Does what `fault:<kind>:<id>` lists, for one query of a function that has many. */
void fault_in_query(int device, const char *kind, long id);

#define ENTER(device)                                                                                        \
    do {                                                                                                     \
        int status = fault((device), __func__);                                                              \
        if (status != 0) {                                                                                   \
            return status;                                                                                   \
        }                                                                                                    \
    } while (0)

#endif
