/* Starts NVIDIA's driver and does nothing else: the least time in which a program can ask CUDA anything.
 * With an argument a child makes the call, so that the time ends when `cuInit` returns and leaves out the
 * driver's teardown. */
#include <dlfcn.h>
#include <unistd.h>

enum { FAILED = 2 };

static char start_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*cu_init)(unsigned) = library ? dlsym(library, "cuInit") : NULL;
    return cu_init != NULL && cu_init(0) == 0 ? 0 : FAILED;
}

int main(int argument_count, char **arguments __attribute__((unused))) {
    if (argument_count == 1) {
        return start_driver();
    }
    int result[2];
    char status = FAILED;
    if (pipe(result) != 0) {
        return FAILED;
    }
    if (fork() == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        status = start_driver();
        _exit(write(result[1], &status, 1) == 1 ? 0 : FAILED);
    }
    close(result[1]);
    return read(result[0], &status, 1) == 1 ? status : FAILED;
}
