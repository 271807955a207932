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

static struct phrase dated_name(const char *kind)
{
    struct phrase name;
    snprintf(name.text, sizeof name.text, "ranktop-%.8s-%.15s", kind,
             clock_phrase(clock_read(CLOCK_REALTIME), "%Y%m%d-%H%M%S").text);
    return name;
}

static char *make_here(const char *name)
{
    return mkdir(name, 0700) == 0 && takes_files(name) ? duplicate_text(name) : NULL;
}

static char *make_temporary(const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", name);
    if (mkdtemp(path.data) && takes_files(path.data))
        return buffer_release(&path);
    buffer_free(&path);
    return NULL;
}

char *bundle_make_folder(const char *kind)
{
    struct phrase name = dated_name(kind);
    char *folder = make_here(name.text);
    return folder ? folder : make_temporary(name.text);
}

bool bundle_make(struct bundle *bundle, const char *named)
{
    struct phrase dated = dated_name("triage");
    if (named)
        rmdir(named); /* an empty one may be used */
    const char *wanted = named ? named : dated.text;
    *bundle = (struct bundle){.folder = make_here(wanted)};
    if (bundle->folder)
        return true;
    if (named && errno == EEXIST) {
        complain("cannot make the bundle %s: %s: give --bundle a new folder", named,
                 strerror(errno));
        return false;
    }
    const char *cause = strerror(errno);
    bundle->folder = make_temporary(dated.text);
    if (named || !bundle->folder)
        complain("cannot make the bundle %s: %s. %s%s", wanted, cause,
                 bundle->folder ? "It goes to " : "There will be none: give --bundle another place",
                 bundle->folder ? bundle->folder : "");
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

struct buffer *bundle_add(struct bundle_files *files, const char *name)
{
    files->names[files->count] = name;
    return &files->contents[files->count++];
}

void bundle_render(struct bundle_files *files, struct report report)
{
    report_render(bundle_add(files, "report.txt"), &text_format, report);
    report_render(bundle_add(files, "report.json"), &json_format, report);
    report_render(bundle_add(files, "heatmap.svg"), &svg_format, report);
}

bool bundle_write(const char *folder, const struct bundle_files *files)
{
    struct buffer path = {0};
    bool is_written = true;
    for (int i = 0; is_written && i < files->count; i++) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", folder, files->names[i]);
        is_written = file_replace(path.data, files->contents[i].data, files->contents[i].length) &&
                     chmod(path.data, 0600) == 0;
    }
    buffer_free(&path);
    return is_written;
}

void bundle_files_free(struct bundle_files *files)
{
    while (files->count)
        buffer_free(&files->contents[--files->count]);
}

void bundle_fill(const struct bundle *bundle, struct report report)
{
    struct bundle_files files = {0};
    if (!bundle->folder)
        return;
    bundle_render(&files, report);
    if (!bundle_write(bundle->folder, &files))
        complain("cannot write in %s: %s", bundle->folder, strerror(errno));
    bundle_files_free(&files);
}

void bundle_free(struct bundle *bundle)
{
    if (bundle->folder)
        rmdir(bundle->folder); /* only where nothing came of it */
    free(bundle->folder);
    free(bundle->recording);
}
