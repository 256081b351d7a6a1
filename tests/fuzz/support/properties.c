#include "support/properties.h"

#include <string.h>

#include "base/check.h"
#include "model/iam.pb-c.h"
#include "model/json.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "model/wire.h"

const ProtobufCMessageDescriptor *property_request_type(uint8_t choice)
{
    /* Eight, so that the digit n in a corpus's file chooses the nth. */
    static const ProtobufCMessageDescriptor *const types[8] = {
        &topic__descriptor,
        &subscription__descriptor,
        &publish_request__descriptor,
        &update_subscription_request__descriptor,
        &streaming_pull_request__descriptor,
        &seek_request__descriptor,
        &set_iam_policy_request__descriptor,
        &create_snapshot_request__descriptor,
    };
    return types[choice % COUNT_OF(types)];
}

static const ProtobufCMessageDescriptor *type_of(const void *message)
{
    return ((const ProtobufCMessage *)message)->descriptor;
}

void property_survives_wire(const void *message, struct arena *arena)
{
    struct buffer bytes = {0};
    struct error err;
    wire_pack(message, &bytes);
    CHECK(wire_equal(message,
                     wire_unpack_stored(type_of(message), bytes.data, bytes.size, arena, &err)));
    buffer_clear(&bytes);
}

void property_survives_json(const void *message, struct arena *arena)
{
    struct buffer first = {0}, second = {0};
    struct error err;
    json_encode(message, false, &first);
    ProtobufCMessage *again = wire_new(type_of(message), arena);
    CHECK(json_decode(again, first.data, first.size, arena, &err));
    json_encode(again, false, &second);
    CHECK(strcmp(buffer_text(&first), buffer_text(&second)) == 0);
    buffer_clear(&first);
    buffer_clear(&second);
}

static bool is_valid(ProtobufCMessage *message, struct arena *arena)
{
    struct error err;
    if (message->descriptor == &topic__descriptor)
        return validate_topic((Topic *)message, &err);
    if (message->descriptor == &subscription__descriptor)
        return validate_subscription((Subscription *)message, arena, &err);
    const PublishRequest *request = (PublishRequest *)message;
    return message->descriptor == &publish_request__descriptor &&
           validate_messages(request->messages, request->n_messages, &err);
}

bool property_validates_stably(ProtobufCMessage *message, struct arena *arena)
{
    if (!is_valid(message, arena))
        return false;
    ProtobufCMessage *copy = wire_copy(message, arena);
    CHECK(is_valid(copy, arena) && wire_equal(message, copy));
    property_survives_wire(message, arena);
    /* An attribute's name may hold a NUL over gRPC, but not in a request's JSON. */
    if (message->descriptor != &publish_request__descriptor)
        property_survives_json(message, arena);
    return true;
}
