#include "cli/syntax/arguments.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "model/times.h"

/* What getopt_long() returns for a word that is no flag, and adds to a flag's number. */
#define OPERAND 1
#define LONG_FORM 256

/* The flags of one command, or with NULL of all, as getopt_long() wants them. */
struct scanner {
    struct option options[FLAG_COUNT];
    char letters[2 * FLAG_COUNT];
};

static void start_scanner(struct scanner *scanner, const struct command *command)
{
    *scanner = (struct scanner){.letters = "-:"};
    struct option *option = scanner->options;
    char *letter = strchr(scanner->letters, '\0');
    for (enum flag flag = FLAG_NONE + 1; flag < FLAG_COUNT; flag++) {
        if (command && !command_takes(command, flag))
            continue;
        int has_value = flags[flag].value ? required_argument : no_argument;
        *option++ = (struct option){flags[flag].name, has_value, NULL, LONG_FORM + (int)flag};
        if (flags[flag].letter)
            *letter++ = flags[flag].letter;
        if (flags[flag].letter && has_value)
            *letter++ = ':';
    }
    optind = 0;
}

static int scan(struct scanner *scanner, int argc, char **argv)
{
    return getopt_long(argc, argv, scanner->letters, scanner->options, NULL);
}

static enum flag flag_of(int code)
{
    for (enum flag flag = FLAG_NONE + 1; code > 0 && flag < FLAG_COUNT; flag++)
        if (code == LONG_FORM + (int)flag || code == flags[flag].letter)
            return flag;
    return FLAG_NONE;
}

static bool refuse_command(const struct arguments *arguments, const char *word, struct arena *arena,
                           struct error *err)
{
    const char *collection = arguments->collection;
    struct spelling spelling = {.typed = word};
    for (const struct command *each = arguments->commands; each->name; each++) {
        if (!each->summary)
            continue;
        if (!collection)
            spelling_offer(&spelling, arena_copy(arena, each->name, strcspn(each->name, " ")));
        else if (command_is_in(each, collection))
            spelling_offer(&spelling, strchr(each->name, ' ') + 1);
        else if (strcmp(each->name, word) == 0) /* as gcloud's "topics publish" is here */
            return error_invalid(err, "\"%s\" stands alone: did you mean \"penstock %s\"?", word,
                                 word);
    }
    return spelling.meant ? error_invalid(err, "unknown command \"%.80s\": did you mean \"%s\"?",
                                          word, spelling.meant)
                          : error_invalid(err, "unknown command \"%.80s\"", word);
}

static bool read_command_word(struct arguments *arguments, const char *word, struct arena *arena,
                              struct error *err)
{
    const char *collection = arguments->collection;
    const char *name = collection ? arena_printf(arena, "%s %s", collection, word) : word;
    for (const struct command *each = arguments->commands; each->name; each++) {
        if (strcmp(each->name, name) == 0) {
            arguments->command = each;
            return true;
        }
        if (command_is_in(each, name)) {
            arguments->collection = word;
            return true;
        }
    }
    return refuse_command(arguments, word, arena, err);
}

/* Flags may come before the command, so this pass knows them all, to step over their values. */
static bool find_command(struct arguments *arguments, int argc, char **argv, struct arena *arena,
                         struct error *err)
{
    struct scanner scanner;
    start_scanner(&scanner, NULL);
    for (int code; !arguments->command && (code = scan(&scanner, argc, argv)) != -1;)
        if (code == OPERAND && !read_command_word(arguments, optarg, arena, err))
            return false;
    return true;
}

static bool refuse_flag(const struct scanner *scanner, const char *word, struct arena *arena,
                        struct error *err)
{
    if (optopt >= LONG_FORM)
        return error_invalid(err, "--%s takes no value", flags[flag_of(optopt)].name);
    if (optopt)
        return error_invalid(err, "unknown option -%c", optopt);
    /* The value is left out, since it may be a secret. */
    struct spelling spelling = {.typed = arena_copy(arena, word + 2, strcspn(word + 2, "="))};
    for (const struct option *option = scanner->options; option->name; option++)
        spelling_offer(&spelling, option->name);
    return spelling.meant ? error_invalid(err, "unknown option --%.80s: did you mean --%s?",
                                          spelling.typed, spelling.meant)
                          : error_invalid(err, "unknown option --%.80s", spelling.typed);
}

/* getopt_long() takes any unique prefix, which would read --token SECRET as --token-file. */
static const char *abbreviation(enum flag flag, char **argv)
{
    const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
    return strcspn(word + 2, "=") < strlen(flags[flag].name) ? word : NULL;
}

bool arguments_read(struct arguments *out, const struct command *commands, int argc, char **argv,
                    struct arena *arena, struct error *err)
{
    size_t most_flags = 1;
    for (int i = 1; i < argc; i++)
        most_flags += argv[i][0] == '-' ? strlen(argv[i]) : 0; /* letters may share a word */
    *out = (struct arguments){
        .commands = commands,
        .operands = ARENA_ARRAY(arena, char *, (size_t)argc),
        .given = ARENA_ARRAY(arena, struct given_flag, most_flags),
    };
    if (!find_command(out, argc, argv, arena, err))
        return false;

    struct scanner scanner;
    start_scanner(&scanner, out->command);
    struct given_flag *given = out->given;
    int command_words = (out->command != NULL) + (out->collection != NULL);
    for (int code; (code = scan(&scanner, argc, argv)) != -1;) {
        const char *shortened = code >= LONG_FORM ? abbreviation(flag_of(code), argv) : NULL;
        if (shortened)
            optopt = 0;
        if (code == '?' || shortened)
            return refuse_flag(&scanner, shortened ? shortened : argv[optind - 1], arena, err);
        if (code == ':') {
            out->unfinished = flag_of(optopt);
            return error_invalid(err, "a value is missing after %s", argv[optind - 1]);
        }
        if (code != OPERAND)
            *given++ = (struct given_flag){flag_of(code), optarg ? optarg : ""};
        else if (command_words-- <= 0)
            out->operands[out->operand_count++] = optarg;
    }
    while (optind < argc) /* what follows "--" */
        out->operands[out->operand_count++] = argv[optind++];
    return true;
}

bool arguments_check(const struct arguments *arguments, struct error *err)
{
    const struct command *command = arguments->command;
    const char *expected = command->operands ? command->operands : "";
    bool repeats = strstr(expected, "...");
    for (char **operand = arguments->operands; *operand; operand++) {
        if (!*expected && !repeats)
            return error_invalid(err, "unexpected argument \"%.80s\"", *operand);
        expected += strcspn(expected, " ");
        expected += *expected == ' ';
    }
    if (*expected && *expected != '[')
        return error_invalid(err, "%.*s is missing", (int)strcspn(expected, " ."), expected);
    if (command->required && !arguments_has(arguments, command->required))
        return error_invalid(err, "--%s is missing", flags[command->required].name);
    return true;
}

static const char *last_value(const struct arguments *arguments, enum flag flag)
{
    const char *value = NULL;
    for (const struct given_flag *given = arguments->given; given->flag; given++)
        if (given->flag == flag)
            value = given->value;
    return value;
}

bool arguments_has(const struct arguments *arguments, enum flag flag)
{
    return last_value(arguments, flag) != NULL;
}

const char *arguments_text(const struct arguments *arguments, enum flag flag)
{
    const char *given = last_value(arguments, flag);
    const char *inherited = flags[flag].variable ? getenv(flags[flag].variable) : NULL;
    return given ? given : inherited && *inherited ? inherited : flags[flag].fallback;
}

bool arguments_number(const struct arguments *arguments, enum flag flag, uint64_t least,
                      uint64_t most, uint64_t *out, struct error *err)
{
    const char *text = arguments_text(arguments, flag);
    if (!text || (text_parse_decimal(text, out) && *out >= least && *out <= most))
        return true;
    if (most == UINT64_MAX)
        return error_invalid(err, "--%s needs a whole number from %" PRIu64, flags[flag].name,
                             least);
    return error_invalid(err, "--%s needs a whole number from %" PRIu64 " to %" PRIu64,
                         flags[flag].name, least, most);
}

bool arguments_duration(const struct arguments *arguments, enum flag flag, micros *out,
                        struct error *err)
{
    const char *text = arguments_text(arguments, flag);
    if (!text)
        return true;
    Duration duration = DURATION__INIT;
    *out = duration_read(text, strlen(text), &duration) ? duration_micros(&duration) : 0;
    return (*out >= MILLISECOND && *out <= DAY) ||
           error_invalid(err, "--%s needs a duration from 1ms to 1d, with its unit",
                         flags[flag].name);
}
