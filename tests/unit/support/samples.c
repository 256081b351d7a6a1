#include "support/samples.h"

#include <string.h>

#include "model/json.h"
#include "model/wire.h"
#include "support/unit.h"

struct arena samples;

int samples_clear(UNUSED void **state)
{
    arena_clear(&samples);
    return 0;
}

static char *copy_swapping(const char *text, char from, char to)
{
    char *copy = arena_text(&samples, text);
    for (char *at = copy; (at = strchr(at, from));)
        *at = to;
    return copy;
}

void *sample_try(const ProtobufCMessageDescriptor *type, const char *json, struct error *err)
{
    void *message = wire_new(type, &samples);
    const char *text = copy_swapping(json, '\'', '"');
    return json_decode(message, text, strlen(text), &samples, err) ? message : NULL;
}

void *sample(const ProtobufCMessageDescriptor *type, const char *json)
{
    struct error err;
    void *message = sample_try(type, json, &err);
    if (!message)
        fail_msg("%s", err.message);
    return message;
}

const char *sample_json(const void *message)
{
    struct buffer out = {0};
    json_encode(message, false, &out);
    const char *text = copy_swapping(buffer_text(&out), '"', '\'');
    buffer_clear(&out);
    return text;
}

void assert_mentions(const struct error *err, const char *words)
{
    assert_int_equal(err->status, STATUS_INVALID_ARGUMENT);
    if (!strstr(err->message, words))
        fail_msg("<%s> lacks <%s>", err->message, words);
}
