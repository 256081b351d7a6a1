#include "cli/client/document.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"
#include "model/base64.h"
#include "model/names.h"
#include "model/times.h"

json_object *document_parse(const char *text, size_t size)
{
    json_tokener *tokener = json_tokener_new();
    CHECK(tokener && size <= INT_MAX);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *root = size > 0 ? json_tokener_parse_ex(tokener, text, (int)size) : NULL;
    json_tokener_free(tokener);
    if (json_object_is_type(root, json_type_object))
        return root;
    json_object_put(root);
    return NULL;
}

json_object *document_at(json_object *root, const char *pointer)
{
    json_object *value;
    return json_pointer_get(root, pointer, &value) == 0 ? value : NULL;
}

const char *document_text(json_object *root, const char *pointer)
{
    json_object *value = document_at(root, pointer);
    return value ? json_object_get_string(value) : "";
}

uint64_t document_number(json_object *root, const char *pointer)
{
    return json_object_get_uint64(document_at(root, pointer));
}

static micros document_duration(json_object *root, const char *pointer)
{
    const char *text = document_text(root, pointer);
    Duration duration = DURATION__INIT;
    return duration_read(text, strlen(text), &duration) ? duration_micros(&duration) : 0;
}

micros document_time(json_object *root, const char *pointer)
{
    const char *text = document_text(root, pointer);
    micros time;
    return timestamp_parse(text, strlen(text), &time) ? time : 0;
}

size_t document_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

const char *document_join(json_object *array, struct arena *arena)
{
    struct buffer list = {0};
    for (size_t i = 0; i < document_length(array); i++)
        buffer_printf(&list, "%s%s", i > 0 ? ", " : "",
                      document_text(json_object_array_get_idx(array, i), ""));
    const char *text = arena_text(arena, buffer_text(&list));
    buffer_clear(&list);
    return text;
}

void document_add_text(struct buffer *out, json_object *value)
{
    if (json_object_is_type(value, json_type_string)) /* which may hold a NUL */
        buffer_add(out, json_object_get_string(value), (size_t)json_object_get_string_len(value));
    else
        buffer_add_text(out, document_text(value, ""));
}

void document_add_count(struct buffer *out, json_object *value)
{
    text_add_decimal(out, json_object_get_uint64(value));
}

void document_add_id(struct buffer *out, json_object *name)
{
    buffer_add_text(out, name_id(document_text(name, "")));
}

void document_add_words(struct buffer *out, json_object *enumerator)
{
    for (const char *at = document_text(enumerator, ""); *at; at++)
        buffer_add(out, &(char){(char)(*at == '_' ? ' ' : tolower((unsigned char)*at))}, 1);
}

void document_add_span(struct buffer *out, json_object *duration)
{
    static const struct {
        micros size;
        const char *name;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "m"}, {SECOND, "s"}};
    if (!duration)
        return;
    micros span = document_duration(duration, "");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (span < units[i].size)
            continue;
        buffer_printf(out, "%" PRId64 "%s", span / units[i].size, units[i].name);
        micros rest = span % units[i].size;
        if (i + 1 < COUNT_OF(units) && rest >= units[i + 1].size)
            buffer_printf(out, "%" PRId64 "%s", rest / units[i + 1].size, units[i + 1].name);
        return;
    }
    buffer_printf(out, "%" PRId64 "ms", span / MILLISECOND);
}

void document_add_time(struct buffer *out, json_object *timestamp)
{
    if (timestamp)
        text_add_time(out, document_time(timestamp, "") / SECOND * SECOND);
}

void document_add_pairs(struct buffer *out, json_object *map)
{
    if (!json_object_is_type(map, json_type_object))
        return;
    const char *separator = "";
    json_object_iter pair;
    json_object_object_foreachC(map, pair)
    {
        buffer_printf(out, "%s%s=", separator, pair.key);
        document_add_text(out, pair.val);
        separator = ",";
    }
}

void document_add_data(struct buffer *out, json_object *base64)
{
    const char *text = document_text(base64, "");
    struct arena arena = {0};
    ProtobufCBinaryData data;
    if (base64_decode(text, strlen(text), &data, &arena))
        buffer_add(out, data.data, data.len);
    arena_clear(&arena);
}
