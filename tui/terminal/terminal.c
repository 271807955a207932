#include "tui/terminal/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "remote/system/loop.h"
#include "remote/system/subprocess.h"
#include "tui/terminal/palette.h"

#define MOUSE_ON "\033[?1006;1000h"
#define MOUSE_OFF "\033[?1006;1000l"

enum { KEY_OLD_MOUSE = KEY_MAX + 1000, KEY_WIDE_MOUSE };

static struct {
    SCREEN *screen;
    FILE *memory;
    int fd;
    struct termios usual, raw;
    struct buffer pending, entering, leaving, *collecting;
    bool is_gone;
    volatile sig_atomic_t is_ours, is_resized, is_told_to_stop, has_resumed;
} tty;

/* Safe in a signal handler. What has not been shown is dropped, so that this is quick. */
static void restore(void)
{
    if (!tty.is_ours)
        return;
    tty.is_ours = false;
    struct pollfd output = {tty.fd, POLLOUT, 0};
    if (tty.pending.length || poll(&output, 1, 0) <= 0) {
        tcflush(tty.fd, TCOFLUSH);
        (void)!write(tty.fd, "\030", 1); /* it ends a sequence that was cut */
    }
    for (size_t done = 0; done < tty.leaving.length && poll(&output, 1, 300) > 0;) {
        ssize_t sent = write(tty.fd, tty.leaving.data + done, tty.leaving.length - done);
        done = sent > 0 ? done + (size_t)sent : tty.leaving.length;
    }
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.usual);
}

static void restore_and_die(int number)
{
    restore();
    raise(number);
}

static void note_signal(int number)
{
    *(number == SIGWINCH  ? &tty.is_resized
      : number == SIGTSTP ? &tty.is_told_to_stop
                          : &tty.has_resumed) = true;
}

static void catch_signals(bool catches)
{
    static const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGQUIT,
                                SIGTRAP, SIGSYS,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    static const int noted[] = {SIGWINCH, SIGTSTP, SIGCONT};
    for (size_t i = 0; catches && i < COUNT_OF(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND},
                  NULL);
    for (size_t i = 0; i < COUNT_OF(noted); i++)
        sigaction(noted[i],
                  &(struct sigaction){.sa_handler = catches ? note_signal : SIG_DFL,
                                      .sa_flags = SA_RESTART},
                  NULL);
}

static int collect(int byte)
{
    buffer_append(tty.collecting, &(char){(char)byte}, 1);
    return byte;
}

static void put_capabilities(struct buffer *out, const char *const *capabilities, size_t count)
{
    tty.collecting = out;
    for (size_t i = 0; i < count; i++)
        if (capabilities[i])
            tputs(capabilities[i], 1, collect);
}

static void prepare_sequences(void)
{
    const char *entering[] = {enter_ca_mode, keypad_xmit, cursor_invisible,
                              key_mouse ? MOUSE_ON : NULL};
    const char *leaving[] = {exit_attribute_mode, key_mouse ? MOUSE_OFF : NULL, keypad_local,
                             cursor_normal, exit_ca_mode ? exit_ca_mode : clear_screen};
    put_capabilities(&tty.entering, entering, COUNT_OF(entering));
    put_capabilities(&tty.leaving, leaving, COUNT_OF(leaving));
}

static void send_pending(void *unused)
{
    ssize_t sent = tty.pending.length ? write(tty.fd, tty.pending.data, tty.pending.length) : 0;
    tty.is_gone |= sent < 0 && errno != EAGAIN && errno != EINTR;
    buffer_consume(&tty.pending, tty.is_gone ? tty.pending.length : (size_t)MAX(sent, 0));
    if (tty.pending.length)
        loop_watch(tty.fd, POLLOUT, send_pending, unused);
    else
        loop_forget(tty.fd);
}

static void take_output(void)
{
    int fd = fileno(tty.memory);
    struct buffer bytes = {0};
    fflush(tty.memory);
    lseek(fd, 0, SEEK_SET);
    while (read_available(fd, &bytes))
        continue;
    if (ftruncate(fd, 0) == 0)
        rewind(tty.memory);
    palette_translate(&tty.pending, buffer_text(&bytes));
    buffer_free(&bytes);
    send_pending(NULL);
}

static void measure(void)
{
    struct winsize size = {0};
    ioctl(tty.fd, TIOCGWINSZ, &size);
    resize_term(size.ws_row ? MIN(size.ws_row, 1000) : 24,
                size.ws_col ? MIN(size.ws_col, 1000) : 80);
    clearok(curscr, TRUE);
}

static void enter(void)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.raw);
    tty.is_ours = true;
    buffer_clear(&tty.pending);
    buffer_append(&tty.pending, tty.entering.data, tty.entering.length);
    send_pending(NULL);
    tty.is_resized = true;
}

static void wake_only(void *unused)
{
    (void)unused;
}

bool terminal_open(const struct theme *theme)
{
    /* Opened anew, so that the shell's own descriptor does not become non-blocking too. */
    const char *names[] = {ttyname(STDOUT_FILENO), "/dev/tty"};
    tty.fd = -1;
    for (size_t i = 0; tty.fd < 0 && i < COUNT_OF(names); i++)
        tty.fd = names[i] ? open(names[i], O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    tty.fd = tty.fd < 0 ? dup(STDOUT_FILENO) : tty.fd;
    catch_signals(true);
    int memory = memfd_create("screen", MFD_CLOEXEC);
    tty.memory = memory < 0 ? NULL : fdopen(memory, "w");
    if (!tty.memory || tcgetattr(STDIN_FILENO, &tty.usual) != 0 ||
        !(tty.screen = newterm(NULL, tty.memory, stdin)))
        return false;
    tty.raw = tty.usual;
    tty.raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | IEXTEN);
    tty.raw.c_iflag &= ~(tcflag_t)IXON;
    tty.raw.c_oflag &= ~(tcflag_t)OPOST;
    tty.raw.c_cc[VMIN] = 1;
    tty.raw.c_cc[VTIME] = 0;
    noecho();
    nonl();
    typeahead(-1);
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    /* ncurses blocks on a mouse report that is cut off or unwanted, so they are read here. */
    define_key("\033[M", KEY_OLD_MOUSE);
    define_key("\033[<", KEY_WIDE_MOUSE);
    palette_apply(theme);
    prepare_sequences();
    refresh();
    fflush(tty.memory);
    if (ftruncate(memory, 0) == 0) /* ncurses' own way in: ours takes its place */
        rewind(tty.memory);
    enter();
    loop_watch(STDIN_FILENO, POLLIN, wake_only, NULL);
    return true;
}

void terminal_close(void)
{
    restore();
    endwin();
    delscreen(tty.screen);
    fclose(tty.memory);
    catch_signals(false);
    loop_forget(STDIN_FILENO);
    loop_close(&tty.fd);
    buffer_free(&tty.pending);
    buffer_free(&tty.entering);
    buffer_free(&tty.leaving);
}

static void obey_job_control(void)
{
    if (tty.is_told_to_stop) {
        tty.is_told_to_stop = false;
        restore();
        signal(SIGTSTP, SIG_DFL);
        raise(SIGTSTP);
        catch_signals(true);
        tty.has_resumed = true;
    }
    if (tty.has_resumed) {
        tty.has_resumed = false;
        enter();
    }
}

static struct key mouse_key(int button, int column, int row)
{
    int code = button == 64 ? KEY_ARROW_UP : button == 65 ? KEY_ARROW_DOWN : button ? 0 : KEY_CLICK;
    return (struct key){code, row - 1, column - 1};
}

/* The button, column and row as a byte each, above a space. */
static struct key read_old_mouse(void)
{
    int numbers[3];
    timeout(25);
    for (size_t at = 0; at < COUNT_OF(numbers); at++) {
        int byte = getch();
        numbers[at] = (byte == KEY_BACKSPACE ? 127 : byte) - ' ';
    }
    timeout(0);
    return mouse_key(numbers[2] > 0 ? numbers[0] : -1, numbers[1], numbers[2]);
}

/* "BUTTON;COLUMN;ROW", and M for a press. */
static struct key read_wide_mouse(void)
{
    int numbers[3] = {0}, byte = ERR;
    timeout(25);
    for (size_t at = 0;
         at < COUNT_OF(numbers) && (byte = getch(), byte == ';' || (byte >= '0' && byte <= '9'));)
        if (byte == ';')
            at++;
        else
            numbers[at] = MIN(numbers[at] * 10 + byte - '0', 9999);
    timeout(0);
    return mouse_key(byte == 'M' ? numbers[0] : -1, numbers[1], numbers[2]);
}

struct key terminal_read_key(void)
{
    static const int names[][2] = {{KEY_UP, KEY_ARROW_UP},     {KEY_DOWN, KEY_ARROW_DOWN},
                                   {KEY_LEFT, KEY_ARROW_LEFT}, {KEY_RIGHT, KEY_ARROW_RIGHT},
                                   {KEY_PPAGE, KEY_PAGE_UP},   {KEY_NPAGE, KEY_PAGE_DOWN},
                                   {KEY_HOME, KEY_FIRST},      {KEY_END, KEY_LAST},
                                   {KEY_BTAB, KEY_BACK_TAB},   {KEY_BACKSPACE, KEY_ERASE},
                                   {127, KEY_ERASE},           {'\b', KEY_ERASE},
                                   {KEY_ENTER, '\n'},          {'\r', '\n'},
                                   {'L' - '@', KEY_RESIZED}};
    obey_job_control();
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (tty.is_gone || (poll(&input, 1, 0) > 0 && input.revents & (POLLHUP | POLLERR | POLLNVAL)))
        return (struct key){.code = KEY_GONE};
    untouchwin(stdscr); /* or getch would show a frame that the terminal has no room for */
    int code = tty.is_resized ? KEY_RESIZED : getch();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        code = code == names[i][0] ? names[i][1] : code;
    if (code == KEY_RESIZED) {
        tty.is_resized = false;
        measure();
    }
    if (code == KEY_WIDE_MOUSE)
        return read_wide_mouse();
    return code == KEY_OLD_MOUSE ? read_old_mouse()
                                 : (struct key){.code = code == ERR ? KEY_NONE : code};
}

struct area terminal_begin_frame(void)
{
    erase();
    return (struct area){0, 0, LINES, COLS};
}

bool terminal_can_take_frame(void)
{
    return !tty.pending.length;
}

void terminal_show_frame(void)
{
    touchwin(stdscr);
    refresh();
    take_output();
}

void terminal_copy_text(struct buffer *out)
{
    wchar_t line[1024];
    for (int row = 0; row < LINES; row++) {
        int length = MAX(mvinnwstr(row, 0, line, COUNT_OF(line) - 1), 0);
        while (length && line[length - 1] == L' ')
            length--;
        line[length] = L'\0';
        buffer_printf(out, "%ls\n", line);
    }
}
