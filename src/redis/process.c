#include "redis/process.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/check.h"
#include "base/memory.h"
#include "telemetry/log.h"

/* How a child that never became Redis exits. */
enum {
    EXIT_NO_LOCK = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

struct redis_process {
    pid_t id;
    struct event *output; /* owns a pipe from its standard output and error */
    struct evbuffer *unread;
    char last_warning[256];
};

/* Lines that Redis marks as warnings, though they call for nothing here. Overcommit does not
 * matter to a server that is kept to half of the memory, nor a TCP backlog to a Unix socket. */
static const char *const chatter[] = {
    "Redis is starting",    "Redis version=",      "Configuration loaded",
    "Server initialized",   "scheduling shutdown", "User requested shutdown",
    "is now ready to exit", "overcommit",          "TCP backlog",
};

static void log_line(struct redis_process *process, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(chatter); i++)
        if (strstr(line, chatter[i]))
            return;
    const char *mark = strstr(line, " # "); /* follows the process's ID and the time */
    const char *text = mark ? mark + strlen(" # ") : line;
    if (!*text)
        return;
    snprintf(process->last_warning, sizeof process->last_warning, "%s", text);
    log_warning("redis warns", LOG_NUMBER("pid", process->id), LOG_TEXT("text", text));
}

static void read_output(evutil_socket_t pipe_end, UNUSED short what, void *arg)
{
    struct redis_process *process = arg;
    int size;
    while ((size = evbuffer_read(process->unread, pipe_end, -1)) > 0)
        for (char *line; (line = evbuffer_readln(process->unread, NULL, EVBUFFER_EOL_LF));) {
            log_line(process, line);
            free(line);
        }
    if (size == 0)
        event_del(process->output);
}

/* Between fork and exec in a threaded program: system calls only. */
static _Noreturn void become_redis(pid_t parent, int output, const char *lock_path,
                                   const char *const *arguments)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || setsid() < 0 ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
        _exit(EXIT_CANNOT_RUN);
    closefrom(STDERR_FILENO + 1);
    umask(S_IRWXG | S_IRWXO);

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* A record lock survives exec, and is not passed on to the child that Redis forks for a
     * rewrite, which may outlive it but touches only a temporary file. */
    int lock = open(lock_path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    if (lock < 0 || lockf(lock, F_LOCK, 0) != 0)
        _exit(EXIT_NO_LOCK);

    char *no_environment[] = {NULL}; /* ours holds secrets, and systemd's socket */
    execvpe(arguments[0], (char *const *)arguments, no_environment);
    _exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct redis_process *redis_process_start(struct event_base *base, const char *lock_path,
                                          const char *const *arguments, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_set(err, STATUS_UNAVAILABLE, "cannot start redis-server: %s", strerror(errno));
        return NULL;
    }
    pid_t parent = getpid(), id = fork();
    if (id == 0)
        become_redis(parent, ends[1], lock_path, arguments);
    int code = errno;
    close(ends[1]);
    if (id < 0) {
        close(ends[0]);
        error_set(err, STATUS_UNAVAILABLE, "cannot start redis-server: %s", strerror(code));
        return NULL;
    }
    struct redis_process *process = NEW(struct redis_process);
    process->id = id;
    process->output = event_new(base, ends[0], EV_READ | EV_PERSIST, read_output, process);
    process->unread = evbuffer_new();
    CHECK(process->output && process->unread && evutil_make_socket_nonblocking(ends[0]) == 0 &&
          event_add(process->output, NULL) == 0);
    return process;
}

pid_t redis_process_id(const struct redis_process *process)
{
    return process->id;
}

static void explain_exit(const struct redis_process *process, int status, struct error *how)
{
    if (status == EXIT_NOT_FOUND)
        error_set(how, STATUS_FAILED_PRECONDITION,
                  "redis-server is not in PATH: install Redis 7 or later (on Debian, the package "
                  "redis-server), or set redis.url");
    else if (status == EXIT_CANNOT_RUN)
        error_set(how, STATUS_FAILED_PRECONDITION, "redis-server in PATH cannot be executed");
    else if (status == EXIT_NO_LOCK)
        error_set(how, STATUS_FAILED_PRECONDITION,
                  "redis-server cannot create and lock a file in data_dir");
    else
        error_set(how, STATUS_UNAVAILABLE, "redis-server exited with status %d%s%s", status,
                  *process->last_warning ? ": " : "", process->last_warning);
}

bool redis_process_has_ended(struct redis_process *process, struct error *how)
{
    /* Left unreaped, so that its ID names nobody else when its group is killed. */
    siginfo_t end = {0};
    CHECK(waitid(P_PID, (id_t)process->id, &end, WEXITED | WNOHANG | WNOWAIT) == 0);
    read_output(event_get_fd(process->output), EV_READ, process);
    if (end.si_pid == 0)
        return false;
    if (end.si_code == CLD_EXITED)
        explain_exit(process, end.si_status, how);
    else
        error_set(how, STATUS_UNAVAILABLE, "redis-server was ended by signal %d", end.si_status);
    return true;
}

void redis_process_free(struct redis_process *process)
{
    if (!process)
        return;
    kill(process->id, SIGKILL); /* it may have no group yet */
    kill(-process->id, SIGKILL);
    waitpid(process->id, NULL, WNOHANG);
    int pipe_end = event_get_fd(process->output);
    event_free(process->output);
    close(pipe_end);
    evbuffer_free(process->unread);
    free(process);
}
