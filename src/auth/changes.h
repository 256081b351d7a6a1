/* changes.h - what an edit made from the configuration file does, as the audit log's events. */
#pragma once

#include "queue/edit.h"

/* A zeroed struct is empty. */
struct changes {
    struct change_note *notes;
    struct arena arena;
};

/* Notes what the planned edit writes, in place of what an earlier planning did. */
void changes_note(struct changes *changes, const struct edit *edit);

/* Call it once the edit is committed. */
void changes_audit(const struct changes *changes);

void changes_clear(struct changes *changes);
