/* The kernel's `kfd_ioctl.h` includes this path, and Debian has the header only under libdrm's. */
#include <libdrm/drm.h>
