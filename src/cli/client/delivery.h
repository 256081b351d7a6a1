/* delivery.h - a message that was pulled or pushed, shown whole. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

/* `delivery` holds a `message` in the API's form. A person gets `heading`, the message's details
 * and its data. A script gets the object, which gains the data as `text` if that is UTF-8. */
void delivery_print(json_object *delivery, const char *heading, bool as_json);
