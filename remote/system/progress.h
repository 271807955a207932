/* A bar on standard error, where that is a terminal. */
#pragma once

#include "probes/common/buffer.h"

void progress_show(double share, const char *format, ...) PRINTF_LIKE(2);
void progress_clear(void);
