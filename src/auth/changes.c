#include "auth/changes.h"

#include <utlist.h>

#include "auth/audit.h"
#include "model/stand_in.h"

struct change_note {
    struct audit_entry entry;
    struct change_note *prev, *next;
};

struct noting {
    struct changes *changes;
    const struct catalog *catalog;
};

static void note_record(void *arg, const Record *record)
{
    const struct noting *noting = arg;
    const struct resource *old = catalog_find(noting->catalog, record->name, NULL);
    if (old && old->record == record)
        return;
    const char *verb = old ? "Update" : "Create";
    if (record->source != RECORD__SOURCE__FILE)
        verb = "Release";

    struct arena *arena = &noting->changes->arena;
    struct change_note *note = ARENA_NEW(arena, struct change_note);
    note->entry = (struct audit_entry){
        .type = AUDIT_SYSTEM_EVENT,
        .method =
            arena_printf(arena, "%sDeclared%s", verb, record->topic ? "Topic" : "Subscription"),
        .resource = arena_text(arena, record->name),
        .request = audit_describe(
            record->topic ? &record->topic->base
                          : &stand_in_copy_as_written(record->subscription, arena)->base,
            arena),
    };
    DL_APPEND(noting->changes->notes, note);
}

void changes_note(struct changes *changes, const struct edit *edit)
{
    changes_clear(changes);
    edit_visit(edit, note_record, &(struct noting){changes, edit->catalog});
}

void changes_audit(const struct changes *changes)
{
    for (const struct change_note *note = changes->notes; note; note = note->next)
        audit_write(&note->entry);
}

void changes_clear(struct changes *changes)
{
    arena_clear(&changes->arena);
    changes->notes = NULL;
}
