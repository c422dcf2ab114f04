# C programs that use <libcpc.h>.
