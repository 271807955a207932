#include "tui/commands/bundle.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "remote/system/files.h"
#include "tui/words/wording.h"

bool bundle_make(struct bundle *bundle, const char *named)
{
    struct buffer path = {0};
    struct phrase dated = clock_phrase(clock_read(CLOCK_REALTIME), "ranktop-triage-%Y%m%d-%H%M%S");
    *bundle = (struct bundle){0};
    if (named)
        rmdir(named); /* an empty one may be used */
    buffer_printf(&path, "%s", named ? named : dated.text);
    bool is_made = mkdir(path.data, 0700) == 0;
    if (!is_made && !named) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp",
                      dated.text);
        is_made = mkdtemp(path.data);
    }
    if (!is_made) {
        complain("cannot make the bundle %s: %s%s", path.data, strerror(errno),
                 named ? ": give --bundle a new folder" : "");
        buffer_free(&path);
        return !named;
    }
    bundle->folder = buffer_release(&path);
    buffer_printf(&path, "%s/" BUNDLE_RECORDING, bundle->folder);
    bundle->recording = buffer_release(&path);
    return true;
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
