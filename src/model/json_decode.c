#include "model/json.h"

#include <string.h>

#include "model/json_parse.h"
#include "model/mapping.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool json_decode(ProtobufCMessage *into, const char *text, size_t size, struct arena *arena,
                 struct error *err)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    if (size == 0)
        return true;

    struct arena nodes = {0};
    struct node root;
    bool decoded = json_parse(text, size, &root, &nodes, err);
    if (decoded && root.kind == NODE_TEXT && root.size == 0)
        root.kind = NODE_MAP; /* how Node's client writes an empty request */
    int line;
    decoded = decoded && mapping_fill(into, &root, arena, &line, err);
    arena_clear(&nodes);
    return decoded ||
           error_set(err, err->status, "Invalid JSON payload received. %s", err->message);
}
