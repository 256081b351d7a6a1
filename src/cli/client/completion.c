/* completion.c - completes a command line for a shell.
 *
 * A shell's script only passes the words to `penstock complete`, which prints a candidate to a
 * line, with a tab before its description. So the scripts know no command, and never go stale. */
#include <string.h>

#include "cli/client/document.h"
#include "cli/client/handlers.h"

/* Asks the shell to complete a path itself. */
#define FILES ":files"

/* A gateway that is slow to list names must not freeze the prompt. */
#define PATIENCE (2 * SECOND)

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "# Made by \"penstock completion bash\".\n"
             "_penstock() {\n"
             "  local line=${COMP_LINE:0:COMP_POINT} words candidate\n"
             "  read -ra words <<<\"$line\"\n"
             "  [[ $line == *' ' ]] && words+=('')\n"
             "  COMPREPLY=()\n"
             "  while IFS=$'\\t' read -r candidate _; do\n"
             "    if [[ $candidate == " FILES " ]]; then\n"
             "      compopt -o default\n"
             "    else\n"
             "      COMPREPLY+=(\"${candidate#*=}\")\n"
             "    fi\n"
             "  done < <(\"${1/#\\~/$HOME}\" complete -- \"${words[@]:1}\" 2>/dev/null)\n"
             "}\n"
             "complete -F _penstock penstock\n"},
    {"zsh",
     "#compdef penstock\n"
     "# Made by \"penstock completion zsh\".\n"
     "_penstock() {\n"
     "  local -a found\n"
     "  found=(${(f)\"$(${~words[1]} complete -- \"${(@Q)words[2,CURRENT]}\" 2>/dev/null)\"})\n"
     "  if [[ $found == " FILES " ]]; then\n"
     "    compset -P '--*='\n"
     "    _files\n"
     "  else\n"
     "    found=(${found//$'\\t'/:})\n"
     "    _describe penstock found\n"
     "  fi\n"
     "}\n"
     "if [[ $funcstack[1] == _penstock ]]; then\n"
     "  _penstock\n"
     "else\n"
     "  compdef _penstock penstock\n"
     "fi\n"},
    {"fish", "# Made by \"penstock completion fish\".\n"
             "function __penstock_complete\n"
             "    set -l words (commandline -opc)\n"
             "    set -l current (commandline -ct)\n"
             "    set -l found ($words[1] complete -- $words[2..] \"$current\" 2>/dev/null)\n"
             "    if test \"$found\" = " FILES "\n"
             "        set -l lead (string match -r -- '^--[^=]*=|^' \"$current\")\n"
             "        set -l path (string replace -r -- '^--[^=]*=' '' \"$current\")\n"
             "        string join \\n -- \"$lead\"(__fish_complete_path \"$path\")\n"
             "    else\n"
             "        string join \\n -- $found\n"
             "    end\n"
             "end\n"
             "complete -c penstock -f -a '(__penstock_complete)'\n"},
};

bool completion_print_script(struct session *session)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        if (strcmp(scripts[i].shell, session->arguments->operands[0]) == 0) {
            fputs(scripts[i].script, stdout);
            return true;
        }
    }
    return SESSION_REFUSE(session, "the shell must be bash, zsh or fish");
}

struct completion {
    struct arguments before; /* the words that are finished */
    const char *lead;        /* "--flag=", if the word being typed starts so */
    const char *typed;       /* the rest of that word */
    enum kind kind;          /* of the names being listed */
    struct arena *arena;
};

static void offer(const struct completion *completion, const char *word, const char *description)
{
    if (strncmp(word, completion->typed, strlen(completion->typed)) == 0)
        printf("%s%s%s%s\n", completion->lead, word, description ? "\t" : "",
               description ? description : "");
}

static void offer_commands(const struct completion *completion)
{
    const char *collection = completion->before.collection;
    const char *previous = "";
    for (const struct command *each = completion->before.commands; each->name; each++) {
        if (!each->summary || (collection && !command_is_in(each, collection)))
            continue;
        const char *rest = each->name + (collection ? strlen(collection) + 1 : 0);
        const char *word = arena_copy(completion->arena, rest, strcspn(rest, " "));
        if (strcmp(word, previous) != 0)
            offer(completion, word, strchr(rest, ' ') ? NULL : each->summary);
        previous = word;
    }
}

static void offer_flags(const struct completion *completion)
{
    const struct command *command = completion->before.command;
    for (enum flag flag = FLAG_NONE + 1; flag < FLAG_COUNT; flag++)
        if (command ? command_takes(command, flag) : flag == FLAG_HELP || flag == FLAG_VERSION)
            offer(completion, arena_printf(completion->arena, "--%s", flags[flag].name),
                  flags[flag].help);
}

/* A valid name holds nothing that a shell would act on. */
static bool offer_name(void *arg, json_object *resource)
{
    const struct completion *completion = arg;
    const char *name = document_text(resource, "/name");
    struct error err;
    if (name_check(name, completion->kind, &err))
        offer(completion, strchr(completion->typed, '/') ? name : name_id(name), NULL);
    return true;
}

static void offer_names(struct completion *completion)
{
    struct session session;
    const char *part = arena_printf(completion->arena, "/%s", kind_collection(completion->kind));
    const char *project;
    if (session_open(&session, &completion->before, PATIENCE) &&
        (project = session_project(&session)))
        session_list(&session, (struct listing){project, part, part}, offer_name, completion);
    session_close(&session);
}

static void offer_values(struct completion *completion, const char *placeholder)
{
    if (strcmp(placeholder, "FILE") == 0) {
        puts(FILES);
    } else if (strchr(placeholder, '|')) {
        for (char *choices = arena_text(completion->arena, placeholder); choices;)
            offer(completion, strsep(&choices, "|"), NULL);
    } else if (completion->before.command &&
               command_placeholder_kind(placeholder, &completion->kind)) {
        offer_names(completion);
    }
}

/* Reads the finished words as a command line, in which --flag=TYPED counts as --flag TYPED. */
static bool read_words(struct completion *completion, const struct arguments *own)
{
    size_t finished = own->operand_count - 1;
    char **argv = ARENA_ARRAY(completion->arena, char *, finished + 3);
    int argc = 0;
    argv[argc++] = "penstock";
    for (size_t i = 0; i < finished; i++)
        argv[argc++] = own->operands[i];

    const char *word = completion->typed = own->operands[finished];
    const char *equals = strchr(word, '=');
    if (strncmp(word, "--", 2) == 0 && equals) {
        argv[argc++] = arena_copy(completion->arena, word, (size_t)(equals - word));
        completion->lead = arena_copy(completion->arena, word, (size_t)(equals + 1 - word));
        completion->typed = equals + 1;
    }
    struct error err;
    return arguments_read(&completion->before, own->commands, argc, argv, completion->arena,
                          &err) ||
           completion->before.unfinished;
}

bool completion_suggest(struct session *session)
{
    struct completion completion = {.lead = "", .arena = &session->arena};
    if (!read_words(&completion, session->arguments))
        return true;
    const struct command *command = completion.before.command;
    if (completion.before.unfinished)
        offer_values(&completion, flags[completion.before.unfinished].value);
    else if (completion.typed[0] == '-')
        offer_flags(&completion);
    else if (!command)
        offer_commands(&completion);
    else if (command->operands && completion.before.operand_count == 0)
        offer_values(&completion, command->operands);
    return true;
}
