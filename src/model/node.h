/* node.h - a parsed document, the same whether it was JSON or YAML. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum node_kind {
    NODE_NULL,
    NODE_TEXT,    /* a JSON string, or any YAML scalar: the field decides what it means */
    NODE_LITERAL, /* a JSON number or boolean, which no text field accepts */
    NODE_LIST,
    NODE_MAP, /* its keys differ */
};

/* Whoever built the tree owns it. */
struct node {
    enum node_kind kind;
    int line;         /* 0 if unknown */
    const char *key;  /* in a map */
    const char *text; /* of a scalar, with a NUL after `size` bytes */
    size_t size;      /* or how many children */
    struct node *children;
    const struct expansion *expansion; /* if its text has a ${reference}, and so may be a secret */
};
