#include "tui/commands/bundle.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/system/files.h"
#include "tui/words/wording.h"

enum { LEAST_ROOM = 64 << 10 };

/* A full disk still has room for a folder, so this tries a file. Sets errno on failure. */
static bool takes_files(const char *folder)
{
    static const char trial[LEAST_ROOM];
    struct buffer path = {0};
    buffer_printf(&path, "%s/" BUNDLE_RECORDING, folder);
    bool is_written = file_replace(path.data, trial, sizeof trial);
    int cause = errno;
    unlink(path.data);
    if (!is_written)
        rmdir(folder);
    buffer_free(&path);
    errno = cause;
    return is_written;
}

bool bundle_make(struct bundle *bundle, const char *named)
{
    struct buffer path = {0};
    struct phrase dated = clock_phrase(clock_read(CLOCK_REALTIME), "ranktop-triage-%Y%m%d-%H%M%S");
    *bundle = (struct bundle){0};
    if (named)
        rmdir(named); /* an empty one may be used */
    const char *wanted = named ? named : dated.text;
    if (mkdir(wanted, 0700) == 0 && takes_files(wanted)) {
        bundle->folder = duplicate_text(wanted);
        return true;
    }
    if (named && errno == EEXIST) {
        complain("cannot make the bundle %s: %s: give --bundle a new folder", named,
                 strerror(errno));
        return false;
    }
    const char *cause = strerror(errno);
    buffer_printf(&path, "%s/%s-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", dated.text);
    if (mkdtemp(path.data) && takes_files(path.data))
        bundle->folder = buffer_release(&path);
    if (named || !bundle->folder)
        complain("cannot make the bundle %s: %s. %s%s", wanted, cause,
                 bundle->folder ? "It goes to " : "There will be none: give --bundle another place",
                 bundle->folder ? bundle->folder : "");
    buffer_free(&path);
    return true;
}

void bundle_record(struct bundle *bundle, struct recording **recording)
{
    struct buffer path = {0}, error = {0};
    if (!bundle->folder)
        return;
    buffer_printf(&path, "%s/" BUNDLE_RECORDING, bundle->folder);
    bundle->recording = buffer_release(&path);
    bundle->is_recorded = recording_copy_to(recording, bundle->recording, &error);
    if (!bundle->is_recorded)
        complain("%s", error.data);
    buffer_free(&error);
}

void bundle_fill(const struct bundle *bundle, struct report report)
{
    static const struct {
        const char *name;
        const struct format *format;
    } files[] = {
        {"report.txt", &text_format}, {"report.json", &json_format}, {"heatmap.svg", &svg_format}};
    mode_t mask = umask(077);
    for (size_t i = 0; bundle->folder && i < COUNT_OF(files); i++) {
        struct buffer text = {0}, path = {0};
        report_render(&text, files[i].format, report);
        buffer_printf(&path, "%s/%s", bundle->folder, files[i].name);
        if (!file_replace(path.data, text.data, text.length))
            complain("cannot write %s: %s", path.data, strerror(errno));
        buffer_free(&text);
        buffer_free(&path);
    }
    umask(mask);
}

void bundle_free(struct bundle *bundle)
{
    if (bundle->folder)
        rmdir(bundle->folder); /* only where nothing came of it */
    free(bundle->folder);
    free(bundle->recording);
}
