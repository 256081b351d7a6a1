#include "queue/edit.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/wire.h"
#include "queue/jobs.h"
#include "queue/keys.h"
#include "queue/reply.h"
#include "queue/scripts.h"

struct write {
    const char *name;
    uint64_t slot;
    Record *record; /* NULL to delete */
    UT_hash_handle hh;
};

struct submission {
    edit_plan_fn *plan;
    edit_done_fn *done;
    void *arg;
    uint64_t job; /* or 0 */
    struct submission *prev, *next;
};

/* A worker's edits take turns, since any two that overlapped would conflict. */
struct editor {
    struct queue *queue;
    struct submission *submissions;
    bool is_in_doubt; /* a commit has failed, and none has succeeded since */
};

static struct write *find_write(const struct edit *edit, const char *name)
{
    struct write *write;
    HASH_FIND_STR(edit->writes, name, write);
    return write;
}

static Record *add_write(struct edit *edit, const char *name, uint64_t slot, Record *record)
{
    struct write *write = find_write(edit, name);
    if (!write) {
        write = ARENA_NEW(&edit->arena, struct write);
        write->name = arena_text(&edit->arena, name);
        HASH_ADD_KEYPTR(hh, edit->writes, write->name, strlen(write->name), write);
    }
    write->slot = slot;
    write->record = record;
    if (record)
        record->updated = edit->now;
    return record;
}

const Record *edit_find(const struct edit *edit, const char *name)
{
    const struct write *write = find_write(edit, name);
    if (write)
        return write->record;
    const struct resource *resource = catalog_find(edit->catalog, name, NULL);
    return resource ? resource->record : NULL;
}

void edit_visit(const struct edit *edit, void (*visit)(void *arg, const Record *record), void *arg)
{
    for (const struct write *write = edit->writes; write; write = write->hh.next)
        if (write->record)
            visit(arg, write->record);
    for (const struct resource *each = catalog_first(edit->catalog); each;
         each = catalog_next(each))
        if (!find_write(edit, each->record->name))
            visit(arg, each->record);
}

Record *edit_create(struct edit *edit, const char *name, uint64_t slot)
{
    Record *record = wire_new(&record__descriptor, &edit->arena);
    record->name = arena_text(&edit->arena, name);
    record->id = random_id();
    record->slot = slot ? slot : record->id;
    record->created = edit->now;
    return add_write(edit, name, record->slot, record);
}

Record *edit_change(struct edit *edit, const Record *record)
{
    return add_write(edit, record->name, record->slot, wire_copy(record, &edit->arena));
}

void edit_delete(struct edit *edit, const Record *record)
{
    add_write(edit, record->name, record->job ? 0 : record->slot, NULL);
}

/* Returns the job's ID, or 0 if no slot needs one. */
static uint64_t add_job(struct edit *edit)
{
    Job *job = &edit->job;
    job->slots = ARENA_ARRAY(&edit->arena, uint64_t, HASH_COUNT(edit->writes) + 1);
    if (edit->refence.slot)
        job->slots[job->n_slots++] = edit->refence.slot;
    for (const struct write *write = edit->writes; write; write = write->hh.next)
        if (write->slot && (job->n_slots == 0 || job->slots[job->n_slots - 1] != write->slot))
            job->slots[job->n_slots++] = write->slot;
    if (job->n_slots == 0)
        return 0;

    const char *name = arena_printf(&edit->arena, "jobs/%s", id_text(random_id()).text);
    Record *record = edit_create(edit, name, 0);
    record->job = job;
    return record->id;
}

static struct redis_command *commit_command(const struct queue *queue, const struct edit *edit)
{
    struct catalog_stamp stamp = catalog_stamp(queue->catalog);
    struct redis_command *command = redis_script_command(&script_catalog_write, 1);
    redis_add_text(command, CATALOG_KEY);
    redis_add_number(command, stamp.epoch);
    redis_add_number(command, stamp.version);
    redis_add_text(command, queue->hint_channel);
    redis_add_number(command, edit->refence.revision);
    for (const struct write *write = edit->writes; write; write = write->hh.next) {
        redis_add_text(command, write->name);
        if (write->record)
            record__pack(write->record,
                         redis_add_room(command, record__get_packed_size(write->record)));
        else
            redis_add_text(command, "");
    }
    return command;
}

/* One that finds nothing to do may be the retry of an edit that no replica has yet. An empty
 * commit then waits for them. */
static bool needs_commit(const struct editor *editor, const struct edit *edit)
{
    return edit->writes || edit->refence.slot || editor->is_in_doubt;
}

static void plan_first(void *arg, const struct error *err);

static void finish_first(void *arg, const struct error *err)
{
    struct editor *editor = arg;
    struct submission *first = editor->submissions;
    DL_DELETE(editor->submissions, first);
    if (editor->submissions)
        catalog_refresh(editor->queue->catalog, plan_first, editor);

    if (!err && first->job)
        jobs_run(editor->queue, first->job, first->done, first->arg);
    else if (first->done)
        first->done(first->arg, 0, err);
    free(first);
}

static void on_committed(void *arg, const redisReply *reply, const struct error *err)
{
    struct editor *editor = arg;
    editor->is_in_doubt = err || (editor->is_in_doubt && !reply_is(reply, "ok"));
    if (err)
        finish_first(editor, err);
    else
        catalog_refresh(editor->queue->catalog, reply_is(reply, "ok") ? finish_first : plan_first,
                        editor);
}

static void plan_first(void *arg, const struct error *err)
{
    struct editor *editor = arg;
    struct queue *queue = editor->queue;
    struct submission *first = editor->submissions;
    struct edit edit = {queue->catalog, catalog_stamp(queue->catalog).time, .job = JOB__INIT};
    struct error refusal;
    first->job = 0;

    if (err) {
        finish_first(editor, err);
    } else if (!first->plan(first->arg, &edit, &refusal)) {
        finish_first(editor, &refusal);
    } else if (!needs_commit(editor, &edit)) {
        finish_first(editor, NULL);
    } else {
        first->job = add_job(&edit);
        redis_send(queue->redis, REDIS_LANE_PUBLISH, commit_command(queue, &edit), on_committed,
                   editor);
    }
    HASH_CLEAR(hh, edit.writes);
    arena_clear(&edit.arena);
}

void edit_submit(struct queue *queue, edit_plan_fn *plan, edit_done_fn *done, void *arg)
{
    struct editor *editor = queue->editor;
    struct submission *submission = NEW(struct submission);
    *submission = (struct submission){.plan = plan, .done = done, .arg = arg};
    DL_APPEND(editor->submissions, submission);
    if (editor->submissions == submission)
        catalog_refresh(queue->catalog, plan_first, editor);
}

struct editor *editor_new(struct queue *queue)
{
    struct editor *editor = NEW(struct editor);
    editor->queue = queue;
    return editor;
}

void editor_free(struct editor *editor)
{
    free(editor);
}
