#include "auth/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "auth/principal.h"
#include "base/check.h"
#include "base/random.h"
#include "base/text.h"
#include "model/fields.h"
#include "model/json.h"
#include "model/names.h"
#include "model/resources.pb-c.h"
#include "model/url.h"
#include "model/wire.h"
#include "telemetry/log.h"
#include "telemetry/writer.h"

#define MOST_UNWRITTEN (16 * MIB)
#define LARGEST_REQUEST (96 * KIB)
#define LONGEST_TEXT 512
#define LAST_SECOND_OF_9999 253402300799
#define MOST_DENIALS_A_SECOND 100

static struct writer *writer;
static int destination;
static atomic_bool has_data_access;

/* Keeps a flood of denials from filling the disk or crowding out other entries. */
struct allowance {
    pthread_mutex_t lock;
    int64_t second, asked;
};

static struct allowance for_strangers = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct allowance for_principals = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool audit_open(const char *path, struct error *err)
{
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
                  : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_set(err, STATUS_FAILED_PRECONDITION, "%s cannot be opened: %s",
                         path ? "audit.file" : "standard output", strerror(errno));
    if (writer) {
        CHECK(dup3(fd, destination, O_CLOEXEC) == destination);
        close(fd);
    } else {
        destination = fd;
        writer = writer_start(fd, MOST_UNWRITTEN);
    }
    return true;
}

void audit_set_data_access(bool is_on)
{
    has_data_access = is_on;
}

/* Starts another second, and says what the last one left out. */
static void renew(struct allowance *allowance, int64_t second)
{
    if (allowance->asked > MOST_DENIALS_A_SECOND)
        log_warning("denials were left out of the audit log",
                    LOG_NUMBER("count", allowance->asked - MOST_DENIALS_A_SECOND));
    allowance->second = second;
    allowance->asked = 0;
}

static bool take(struct allowance *allowance)
{
    pthread_mutex_lock(&allowance->lock);
    int64_t second = clock_now() / SECOND;
    if (second != allowance->second)
        renew(allowance, second);
    bool is_allowed = ++allowance->asked <= MOST_DENIALS_A_SECOND;
    pthread_mutex_unlock(&allowance->lock);
    return is_allowed;
}

/* The log that the entry belongs in, or NULL if it is not to be written. */
static const char *choose_log(const struct audit_entry *entry)
{
    enum status status = entry->error ? entry->error->status : STATUS_OK;
    bool is_denial = status == STATUS_PERMISSION_DENIED || status == STATUS_UNAUTHENTICATED;
    if (is_denial && !take(entry->principal ? &for_principals : &for_strangers))
        return NULL;
    if (entry->type == AUDIT_SYSTEM_EVENT)
        return "system_event";
    if (entry->type == AUDIT_ADMIN_WRITE)
        return "activity";
    if (is_denial)
        return "policy";
    return entry->type != AUDIT_NONE && has_data_access ? "data_access" : NULL;
}

static void add_text(struct buffer *out, const char *before, const char *text)
{
    buffer_add_text(out, before);
    text_add_json(out, text, strnlen(text, LONGEST_TEXT));
}

static void add_place(struct buffer *out, const char *log, const char *name, struct arena *arena)
{
    static const char *const types[] = {
        [KIND_TOPIC] = "pubsub_topic",
        [KIND_SUBSCRIPTION] = "pubsub_subscription",
        [KIND_SNAPSHOT] = "pubsub_snapshot",
    };
    struct error invalid;
    const char *type = name_check_project(name, &invalid) ? "project" : NULL;
    for (size_t kind = 0; kind < COUNT_OF(types); kind++)
        if (name_check(name, (enum kind)kind, &invalid))
            type = types[kind];
    const char *project = type ? name_project(name, arena) : "-";
    buffer_printf(out,
                  ",\"logName\":\"projects/%s/logs/cloudaudit.googleapis.com%%2F%s\""
                  ",\"resource\":{\"type\":\"%s\",\"labels\":{\"project_id\":\"%s\"}}",
                  project, log, type ? type : "global", project);
}

static void add_caller(struct buffer *out, const struct audit_entry *entry)
{
    if (entry->principal) {
        add_text(out,
                 ",\"authenticationInfo\":{\"principalEmail\":", strchr(entry->principal, ':') + 1);
        add_text(out, ",\"principalSubject\":", entry->principal);
        buffer_add_text(out, "}");
    }
    for (size_t i = 0; i < entry->need_count; i++) {
        const struct need *need = &entry->needs[i];
        buffer_add_text(out, i == 0 ? ",\"authorizationInfo\":[" : ",");
        add_text(out, "{\"resource\":", need->resource);
        add_text(out, ",\"permission\":", permission_name(need->permission));
        buffer_printf(out, ",\"granted\":%s}%s", need->is_granted ? "true" : "false",
                      i + 1 == entry->need_count ? "]" : "");
    }
    if (entry->address) {
        add_text(out, ",\"requestMetadata\":{\"callerIp\":", entry->address);
        if (entry->user_agent)
            add_text(out, ",\"callerSuppliedUserAgent\":", entry->user_agent);
        buffer_add_text(out, "}");
    }
}

static void add_payload(struct buffer *out, const struct audit_entry *entry, struct arena *arena)
{
    buffer_add_text(out, ",\"protoPayload\":{"
                         "\"@type\":\"type.googleapis.com/google.cloud.audit.AuditLog\","
                         "\"serviceName\":\"pubsub.googleapis.com\"");
    add_text(out, ",\"methodName\":",
             arena_printf(arena, "%s.%s", entry->service ? entry->service : "penstock.v1.Gateway",
                          entry->method));
    if (entry->resource)
        add_text(out, ",\"resourceName\":", entry->resource);
    add_caller(out, entry);
    if (entry->request)
        buffer_printf(out, ",\"request\":%s", entry->request);
    buffer_add_text(out, ",\"status\":{");
    if (entry->error) {
        buffer_printf(out, "\"code\":%d", (int)entry->error->status);
        add_text(out, ",\"message\":", entry->error->message);
    }
    buffer_add_text(out, "}}");
}

void audit_write(const struct audit_entry *entry)
{
    const char *log = choose_log(entry);
    if (!log)
        return;
    bool is_read = entry->type == AUDIT_ADMIN_READ || entry->type == AUDIT_DATA_READ;
    const char *severity = is_read ? "INFO" : "NOTICE";
    struct arena arena = {0};
    struct buffer line = {0};
    buffer_printf(&line, "{\"insertId\":\"%016" PRIx64 "\",\"timestamp\":\"", random_id());
    text_add_time(&line, clock_wall());
    buffer_printf(&line, "\",\"severity\":\"%s\"", entry->error ? "ERROR" : severity);
    add_place(&line, log, entry->resource ? entry->resource : "", &arena);
    add_payload(&line, entry, &arena);
    buffer_add_text(&line, "}\n");
    arena_clear(&arena);

    int64_t lost = writer_add(writer, &line);
    if (lost > 0)
        log_error("audit entries were lost", LOG_NUMBER("count", lost));
}

/* Services put secrets in a webhook's path as well as in its query. */
static char *origin_of(char *url)
{
    if (!url_check_endpoint(url, true, &(struct error){0}))
        return strstr(url, "${") ? "(reference)" : "(invalid)";
    char *host = strstr(url, "://") + strlen("://");
    host[strcspn(host, "/?#")] = '\0';
    return url;
}

static void redact(ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &push_config__descriptor) {
        PushConfig *push = (PushConfig *)message;
        if (push->push_endpoint[0])
            push->push_endpoint = origin_of(push->push_endpoint);
    }
    if (type == &delivery__descriptor) { /* not yet validated, so Authorization may be there */
        const Delivery *delivery = (Delivery *)message;
        for (size_t i = 0; i < delivery->n_headers; i++)
            delivery->headers[i]->value = "";
    }
    if (type == &timestamp__descriptor) { /* not yet validated, and JSON has no form for some */
        Timestamp *time = (Timestamp *)message;
        time->seconds = MIN(MAX(time->seconds, 0), LAST_SECOND_OF_9999);
    }
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE || field_is_repeated(field))
            continue;
        ProtobufCMessage *child = *(ProtobufCMessage **)FIELD_VALUE(message, field);
        if (child)
            redact(child);
    }
}

const char *audit_describe(const ProtobufCMessage *request, struct arena *arena)
{
    if (protobuf_c_message_get_packed_size(request) > LARGEST_REQUEST)
        return NULL;
    ProtobufCMessage *copy = wire_copy(request, arena);
    redact(copy);
    struct buffer json = {0};
    json_encode(copy, false, &json);
    const char *text = arena_copy(arena, json.data, json.size);
    buffer_clear(&json);
    return text;
}

void audit_flush(void)
{
    renew(&for_strangers, 0);
    renew(&for_principals, 0);
    if (writer)
        writer_flush(writer);
}
