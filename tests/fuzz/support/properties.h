/* properties.h - what must hold of a message, whichever parser it came from. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/arena.h"

/* Each target defines this. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* One of the types that clients send. */
const ProtobufCMessageDescriptor *property_request_type(uint8_t choice);

/* Its bytes read back as the same message. */
void property_survives_wire(const void *message, struct arena *arena);

/* Its JSON reads back as a message with the same JSON. */
void property_survives_json(const void *message, struct arena *arena);

/* Whether it is a topic, subscription or publish that validation accepts. If so, it is accepted
 * again unchanged, and survives being written and read. */
bool property_validates_stably(ProtobufCMessage *message, struct arena *arena);
