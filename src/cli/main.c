/* main.c - the command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "cli/check.h"
#include "cli/serve.h"

#define EXIT_USAGE 2

static const struct {
    const char *name;
    int (*run)(const struct options *options);
} commands[] = {{"serve", serve_command}, {"check", check_command}};

static const char usage[] =
    "Usage: penstock COMMAND [OPTIONS]\n"
    "\n"
    "Commands:\n"
    "  serve   Run the gateway. With no file it listens on 127.0.0.1:8085.\n"
    "          SIGHUP reloads the file; SIGTERM stops gracefully.\n"
    "  check   Validate a configuration file, without Redis.\n"
    "\n"
    "Options:\n"
    "  -c, --config FILE           The YAML configuration\n"
    "      --emulator              Stand in for Google's Pub/Sub emulator: temporary\n"
    "                              data and no authentication\n"
    "      --host-port HOST:PORT   Where the emulator listens\n"
    "      --project ID            The emulator's project, for the file's short names\n"
    "  -h, --help                  Show this text\n"
    "      --version               Show the version\n";

static int refuse(const char *problem, const char *word)
{
    fprintf(stderr, "penstock: %s%s\n\n%s", problem, word, usage);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"emulator", no_argument, NULL, 'e'},
        {"host-port", required_argument, NULL, 'l'},
        {"project", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    struct emulator_flags emulator = {0};
    struct options given = {0};
    for (int option; (option = getopt_long(argc, argv, ":c:h", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            given.config_path = optarg;
            break;
        case 'e':
            given.emulator = &emulator;
            break;
        case 'l':
            emulator.host_port = optarg;
            break;
        case 'p':
            emulator.project = optarg;
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        case 'v':
            puts("penstock " PENSTOCK_VERSION);
            return EXIT_SUCCESS;
        default:
            return refuse(option == ':' ? "a value is missing after " : "unknown option ",
                          argv[optind - 1]);
        }
    }
    if (optind == argc)
        return refuse("a command is missing", "");
    if (optind + 1 < argc)
        return refuse("unexpected argument ", argv[optind + 1]);
    if (!given.emulator && (emulator.host_port || emulator.project))
        return refuse("--host-port and --project need ", "--emulator");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[optind], commands[i].name) == 0)
            return commands[i].run(&given);
    return refuse("unknown command ", argv[optind]);
}
