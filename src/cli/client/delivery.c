#include "cli/client/delivery.h"

#include "base/text.h"
#include "cli/client/document.h"
#include "cli/terminal/table.h"
#include "cli/terminal/terminal.h"

static void print_for_person(json_object *delivery, const char *heading, const struct buffer *data)
{
    static const struct {
        const char *label, *pointer;
        cell_fn *format;
    } details[] = {
        {"subscription ", "/subscription", document_add_id},
        {"id ", "/message/messageId", document_add_text},
        {"published ", "/message/publishTime", document_add_time},
        {"attempt ", "/deliveryAttempt", document_add_count},
        {"key ", "/message/orderingKey", document_add_text},
        {"attributes ", "/message/attributes", document_add_pairs},
        {"ack-id ", "/ackId", document_add_text},
    };
    struct buffer line = {0};
    buffer_add_text(&line, heading);
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        json_object *value = document_at(delivery, details[i].pointer);
        if (!value)
            continue;
        buffer_printf(&line, "%s%s", line.size > 0 ? "  " : "", details[i].label);
        details[i].format(&line, value);
    }
    terminal_say_bytes(stdout, "", line.data, line.size);
    buffer_clear(&line);

    json_object *headers = document_at(delivery, "/headers");
    if (headers) {
        json_object_iter header;
        json_object_object_foreachC(headers, header)
        {
            terminal_say(stdout, "  > %s: %s", header.key, document_text(header.val, ""));
        }
    }
    if (data->size > 0)
        terminal_say_bytes(stdout, "  ", data->data, data->size);
}

void delivery_print(json_object *delivery, const char *heading, bool as_json)
{
    struct buffer data = {0};
    document_add_data(&data, document_at(delivery, "/message/data"));
    if (as_json) {
        if (utf8_valid_prefix(data.data, data.size) == data.size)
            json_object_object_add(delivery, "text",
                                   json_object_new_string_len(buffer_text(&data), (int)data.size));
        terminal_say_json(stdout, delivery);
    } else {
        print_for_person(delivery, heading, &data);
    }
    buffer_clear(&data);
}
