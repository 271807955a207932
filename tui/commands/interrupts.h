/* Signals that ask a command to finish. */
#pragma once

#include <stdbool.h>

void interrupts_catch(void);
void interrupts_ignore_full_files(
    void); /* so that a write past a limit is an error like any other */
bool interrupted(void);
/* From now on SIGHUP does not end it. The second says whether one has come since it last said so.
 */
void interrupts_keep_hangups(void);
bool interrupts_take_hangup(void);
