/* main.c - reads the command line, and runs one of the gateway's commands or the client's. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/check.h"
#include "cli/client/session.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/syntax/help.h"
#include "cli/terminal/terminal.h"

static int refuse(const struct arguments *arguments, const char *problem)
{
    const char *subject = arguments->command ? arguments->command->name : arguments->collection;
    terminal_say(stderr, "penstock: %s", problem);
    terminal_say(stderr, "See \"penstock %s%s--help\".", subject ? subject : "",
                 subject ? " " : "");
    return EXIT_INVALID;
}

static int run_gateway(const struct arguments *arguments)
{
    struct emulator_flags emulator = {
        .host_port = arguments_text(arguments, FLAG_HOST_PORT),
        .project = arguments_text(arguments, FLAG_EMULATOR_PROJECT),
    };
    struct options options = {
        .config_path = arguments_text(arguments, FLAG_CONFIG),
        .emulator = arguments_has(arguments, FLAG_EMULATOR) ? &emulator : NULL,
    };
    if (!options.emulator && (emulator.host_port || emulator.project))
        return refuse(arguments, "--host-port and --project need --emulator");
    return arguments->command->run_gateway(&options);
}

static int run(int argc, char **argv, struct arena *arena)
{
    if (argc > 1 && strcmp(argv[1], "help") == 0)
        argv[1] = "--help";
    struct arguments arguments;
    struct error err;
    if (!arguments_read(&arguments, commands, argc, argv, arena, &err))
        return refuse(&arguments, err.message);
    if (arguments_has(&arguments, FLAG_VERSION)) {
        puts("penstock " PENSTOCK_VERSION);
        return EXIT_DONE;
    }
    bool wants_help = arguments_has(&arguments, FLAG_HELP);
    if (wants_help || !arguments.command) {
        help_print(&arguments, wants_help ? stdout : stderr);
        return wants_help ? EXIT_DONE : EXIT_INVALID;
    }
    if (!arguments_check(&arguments, &err))
        return refuse(&arguments, err.message);
    return arguments.command->run ? (int)session_run(&arguments) : run_gateway(&arguments);
}

/* A closed standard stream would lend its number to the next socket, and output would vanish into
 * that as if written. Held like this, it still fails every read and write. */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            CHECK(open("/", O_PATH) == fd);
}

/* GnuTLS asks this as it loads. It comes with protocols of libcurl's that we never use, and setting
 * it up would take a megabyte. Nothing here calls it, so the linker must be told to keep it. */
__attribute__((used)) int _gnutls_global_init_skip(void);
int _gnutls_global_init_skip(void)
{
    return 1;
}

int main(int argc, char **argv)
{
    hold_closed_streams();
    struct arena arena = {0};
    int code = run(argc, argv, &arena);
    arena_clear(&arena);
    return code;
}
