#include "script.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { MAX_LINES = 16384, ANY_DEVICE = -2 };

static struct {
    int device;
    char *name, *value;
} lines[MAX_LINES];
static int line_count;

__attribute__((constructor)) static void load(void) {
    Dl_info self;
    char library[PATH_MAX], path[PATH_MAX + 8];
    dladdr(&line_count, &self);
    snprintf(path, sizeof path, "%s.script", realpath(self.dli_fname, library));
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    for (; line_count < MAX_LINES && getline(&line, &capacity, file) > 0; line_count++) {
        char *rest = line;
        const char *device = strsep(&rest, "\t");
        lines[line_count].device = *device == '*' ? ANY_DEVICE : (int)strtol(device, NULL, 10);
        lines[line_count].name = strdup(strsep(&rest, "\t"));
        lines[line_count].value = strdup(strsep(&rest, "\n"));
    }
    free(line);
    fclose(file);
    fault(NO_DEVICE, "constructor");
}

__attribute__((destructor)) static void unload(void) { fault(NO_DEVICE, "destructor"); }

const char *lookup(int device, const char *format, ...) {
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    for (int i = line_count - 1; i >= 0; i--) {
        if ((lines[i].device == device || lines[i].device == ANY_DEVICE) &&
            strcmp(lines[i].name, name) == 0) {
            return lines[i].value;
        }
    }
    return NULL;
}

long long number(int device, const char *name, long long fallback) {
    const char *value = lookup(device, "%s", name);
    return value ? strtoll(value, NULL, 0) : fallback;
}

const char *text(int device, const char *name, const char *fallback) {
    const char *value = lookup(device, "%s", name);
    return value ? value : fallback;
}

size_t unhex(const char *hex, void *bytes, size_t capacity) {
    size_t length = strlen(hex) / 2;
    for (size_t i = 0; bytes != NULL && i < length && i < capacity; i++) {
        char pair[] = {hex[2 * i], hex[2 * i + 1], 0};
        ((unsigned char *)bytes)[i] = (unsigned char)strtol(pair, NULL, 16);
    }
    return length;
}

static void hang(void) {
    for (;;) {
        pause();
    }
}

static int act(const char *action, const char *argument, const char *function) {
    if (strcmp(action, "print") == 0) {
        dprintf(STDOUT_FILENO, "{ noise on stdout from %s\n", function);
        dprintf(STDERR_FILENO, "noise on stderr from %s\n", function);
    } else if (strcmp(action, "flood") == 0) {
        for (int i = 0; i < 100000; i++) {
            printf("line %d of a driver's debug log\n", i);
        }
    } else if (strcmp(action, "segv") == 0) {
        raise(SIGSEGV);
    } else if (strcmp(action, "abort") == 0) {
        abort();
    } else if (strcmp(action, "exit") == 0) {
        exit(0);
    } else if (strcmp(action, "hang") == 0 || (strcmp(action, "fork") == 0 && fork() == 0) ||
               (strcmp(action, "needs-no") == 0 && getenv(argument) != NULL)) {
        signal(SIGTERM, SIG_IGN);
        hang();
    } else if (strcmp(action, "sleep") == 0) {
        usleep(1000 * strtol(argument, NULL, 10));
    } else if (strcmp(action, "lock") == 0) {
        flock(open(argument, O_CREAT | O_RDWR, 0600), LOCK_EX);
    } else if (strcmp(action, "log") == 0) {
        dprintf(open(argument, O_CREAT | O_WRONLY | O_APPEND, 0600), "%s\n", function);
    } else if (strcmp(action, "alone") == 0) {
        /* Stands for two drivers that cannot share a process. */
        if (getenv("FAKE_DRIVER_LOADED") != NULL) {
            abort();
        }
        setenv("FAKE_DRIVER_LOADED", "1", 1);
    }
    return (int)strtol(action, NULL, 0);
}

int fault(int device, const char *function) {
    const char *actions = lookup(device, "fault:%s", function);
    if (actions == NULL) {
        actions = strstr(function, "structor") ? NULL : lookup(device, "fault:*");
    }
    char copy[4096];
    snprintf(copy, sizeof copy, "%s", actions ? actions : "0");
    int status = 0;
    for (char *rest = copy; rest != NULL;) {
        char *argument = strsep(&rest, " ");
        const char *action = strsep(&argument, "=");
        status = act(action, argument ? argument : "", function);
    }
    return status;
}

void fault_in_query(int device, const char *kind, long id) {
    char name[64];
    snprintf(name, sizeof name, "%s:%ld", kind, id);
    if (lookup(device, "fault:%s", name) != NULL) {
        fault(device, name);
    }
}
