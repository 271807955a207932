#include "probes/common/stacks.h"

#include "probes/common/basics.h"
#include "probes/common/text.h"

bool stack_file_blocks(const char *file)
{
    static const char *const files[] = {"/threading.py",
                                        "/queue.py",
                                        "/selectors.py",
                                        "/multiprocessing/connection.py",
                                        "/multiprocessing/queues.py",
                                        "/multiprocessing/synchronize.py",
                                        "/multiprocessing/popen_fork.py",
                                        "/concurrent/futures/thread.py"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (text_ends_with(file, files[i]))
            return true;
    return false;
}
