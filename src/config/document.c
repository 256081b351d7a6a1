#include "config/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/files.h"
#include "config/yaml_tree.h"
#include "model/fields.h"
#include "model/mapping.h"
#include "model/wire.h"

#define MAX_FILE_SIZE (32 * MIB)

/* Top-level keys that start with "x-" are a place for anchors. */
static void drop_extensions(struct node *map)
{
    size_t kept = 0;
    for (size_t i = 0; i < map->size; i++)
        if (strncmp(map->children[i].key, "x-", 2) != 0)
            map->children[kept++] = map->children[i];
    map->size = kept;
}

static bool parse(struct document *document, struct buffer *text, Settings *settings,
                  struct arena *arena, struct error *err)
{
    struct node *root = &document->root;
    int line;
    bool valid = yaml_tree_read(buffer_text(text), text->size, document->folder, &document->arena,
                                root, &line, err);
    if (valid && root->kind == NODE_MAP)
        drop_extensions(root);
    if (valid && root->kind != NODE_NULL)
        valid = mapping_fill(&settings->base, root, arena, &line, err);
    return valid || error_set(err, err->status, "%s:%d: %s", document->path, line, err->message);
}

Settings *document_read(struct document *document, const char *path, struct arena *arena,
                        struct error *err)
{
    Settings *settings = wire_new(&settings__descriptor, arena);
    if (!path)
        return settings;
    struct buffer text = {0};
    document->path = path;
    document->folder = files_folder(path, &document->arena, err);
    bool valid = document->folder && files_read(path, MAX_FILE_SIZE, &text, err)
                     ? parse(document, &text, settings, arena, err)
                     : error_set(err, err->status, "%s: %s", path, err->message);
    buffer_clear(&text);
    return valid ? settings : NULL;
}

static const struct node *find_child(const struct node *parent, const char *name, size_t size)
{
    if (parent->kind == NODE_LIST) {
        size_t index = strtoul(name, NULL, 10);
        return index < parent->size ? &parent->children[index] : NULL;
    }
    char snake_case[128];
    (void)snprintf(snake_case, sizeof snake_case, "%.*s", (int)size, name);
    for (size_t i = 0; parent->kind == NODE_MAP && i < parent->size; i++) {
        const struct node *child = &parent->children[i];
        if (field_name_matches(snake_case, child->key, strlen(child->key)))
            return child;
    }
    return NULL;
}

/* Moves *node down `key`, which ends at a space or colon, as far as the file goes. True if all the
 * way. */
static bool descend(const struct node **node, const char *key)
{
    for (size_t size; (size = strcspn(key, ".[] :")) > 0; key += size + strspn(key + size, ".[]")) {
        const struct node *child = find_child(*node, key, size);
        if (!child)
            return false;
        *node = child;
    }
    return true;
}

const struct node *document_find(const struct document *document, const char *key)
{
    const struct node *node = &document->root;
    return descend(&node, key) ? node : NULL;
}

bool document_has(const struct document *document, const char *key)
{
    const struct node *node = document_find(document, key);
    return node && node->kind != NODE_NULL;
}

int document_line(const struct document *document, const char *key)
{
    const struct node *node = &document->root;
    descend(&node, key);
    return node->line;
}

bool document_refuse(const struct document *document, struct error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (!document->path)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s", message);
    return error_set(err, STATUS_INVALID_ARGUMENT, "%s:%d: %s", document->path,
                     document_line(document, message), message);
}
