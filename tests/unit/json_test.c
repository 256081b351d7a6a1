#include <json-c/json.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/base64.h"
#include "model/json.h"
#include "model/json_parse.h"
#include "model/mapping.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "model/wire.h"
#include "support/samples.h"
#include "support/unit.h"

#define PUBLISH (&publish_request__descriptor)
#define SUBSCRIPTION (&subscription__descriptor)

static void reads_every_spelling_and_writes_one(UNUSED void **state)
{
    static const struct {
        const ProtobufCMessageDescriptor *type;
        const char *given, *written;
    } cases[] = {
        {SUBSCRIPTION, "", "{}"},
        {SUBSCRIPTION, "''", "{}"},
        {SUBSCRIPTION, "\xef\xbb\xbf{'name':'n'}\r\n", "{'name':'n'}"},
        {SUBSCRIPTION, "{'pushConfig':null,'labels':{},'tags':{},'filter':''}", "{}"},
        {SUBSCRIPTION, "{'ack_deadline_seconds':'30'}", "{'ackDeadlineSeconds':30}"},
        {SUBSCRIPTION, "{'ackDeadlineSeconds':3e1}", "{'ackDeadlineSeconds':30}"},
        {SUBSCRIPTION, "{'state':1,'detached':true}", "{'detached':true,'state':'ACTIVE'}"},
        {SUBSCRIPTION, "{'expirationPolicy':{}}", "{'expirationPolicy':{}}"},
        {SUBSCRIPTION, "{'retryPolicy':{'minimumBackoff':'0s','maximumBackoff':'1.5s'}}",
         "{'retryPolicy':{'minimumBackoff':'0s','maximumBackoff':'1.500s'}}"},
        {SUBSCRIPTION, "{'delivery':{'max_per_second':'0.1','on_status':{'4xx':'ack'}}}",
         "{'delivery':{'maxPerSecond':0.1,'onStatus':{'4xx':'ack'}}}"},
        {&topic_delivery__descriptor, "{'maxBacklogBytes':9007199254740993}",
         "{'maxBacklogBytes':'9007199254740993'}"},
        {&topic_delivery__descriptor, "{'maxBacklogBytes':'1.5KiB'}", "{'maxBacklogBytes':'1536'}"},
        {&seek_request__descriptor, "{'time':'2026-03-04T06:06:07.089+01:00'}",
         "{'time':'2026-03-04T05:06:07.089Z'}"},
        {&update_topic_request__descriptor, "{'updateMask':'labels,a_b'}",
         "{'updateMask':{'paths':['labels','a_b']}}"},
        {PUBLISH, "{'messages':[{'data':'-_8','orderingKey':'o','attributes':{'k':'a\\u0000b'}}]}",
         "{'messages':[{'data':'+/8=','attributes':{'k':'a\\u0000b'},'orderingKey':'o'}]}"},
        {SUBSCRIPTION, "{'name':'a\\ud83d\\ude00\\ud876\\udc00\\u00e9\\\\ud800'}",
         "{'name':'a\U0001f600\U0002d800\u00e9\\\\ud800'}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(sample_json(sample(cases[i].type, cases[i].given)), cases[i].written);
}

static void writes_enums_as_numbers_on_request(UNUSED void **state)
{
    struct buffer out = {0};
    json_encode(sample(SUBSCRIPTION, "{'state':'ACTIVE'}"), true, &out);
    assert_string_equal(buffer_text(&out), "{\"state\":1}");
    buffer_clear(&out);
}

static void names_the_cause_of_a_refusal(UNUSED void **state)
{
    static const struct {
        const ProtobufCMessageDescriptor *type;
        const char *given, *words;
    } cases[] = {
        {PUBLISH, "{'mesages':[]}",
         "Invalid JSON payload received. Unknown name \"mesages\": did you mean \"messages\"?"},
        {PUBLISH, "{'messages':[{},{'x':1}]}", "Unknown name \"x\" at 'messages[1]'"},
        {PUBLISH, "{'messages':[{'data':'a=b='}]}", "'messages[0].data': expected a base64"},
        {PUBLISH, "{'messages':[{'attributes':{'k':1}}]}", "attributes.k': expected a string"},
        {PUBLISH, "{'messages':[{'attributes':{'k':'\xff'}}]}", "expected UTF-8"},
        {PUBLISH, "{'messages':[{'attributes':{'\xff':''}}]}", "keys that are UTF-8"},
        {PUBLISH, "{'messages':[{'attributes':{'a\\u0000b':'1','a':'2'}}]}", "key holds \\u0000"},
        {PUBLISH, "{'messages':[{'attributes':{'a':'1','\\u0061':'2'}}]}", "same key twice"},
        {PUBLISH, "{'messages':[null]}", "'messages[0]': expected keys with values"},
        {PUBLISH, "{'messages':{}}", "expected a list"},
        {PUBLISH, "{'messages':[{},]}", "Bad syntax at byte"},
        {PUBLISH, "{} {}", "Bad syntax at byte"},
        {PUBLISH, "{'messages':[", "not a complete object"},
        {PUBLISH, "{'messages\\'", "not closed"},
        {PUBLISH, "[]", "at the top level"},
        {PUBLISH, "[[[[[[[[[[[[[[[[[", "too deep"},
        {SUBSCRIPTION, "{'name':'a\\u0000b'}", "without NUL"},
        {SUBSCRIPTION, "{'name':'\\ud800x'}", "surrogate"},
        {SUBSCRIPTION, "{'pushConfig':{},'push_config':{}}", "another spelling"},
        {SUBSCRIPTION, "{'pushEndpoint':''}", "inside \"push_config\""},
        {SUBSCRIPTION, "{'ackDeadlineSeconds':4294967306}", "whole number"},
        {SUBSCRIPTION, "{'ackDeadlineSeconds':1.5}", "whole number"},
        {SUBSCRIPTION, "{'ackDeadlineSeconds':'0x10'}", "whole number"},
        {SUBSCRIPTION, "{'delivery':{'maxPerSecond':NaN}}", "expected a number"},
        {SUBSCRIPTION, "{'messageRetentionDuration':600}", "with its unit"},
        {&topic_delivery__descriptor, "{'maxBacklogBytes':99999999999999999999}", "whole number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(sample_try(cases[i].type, cases[i].given, &err));
        assert_mentions(&err, cases[i].words);
    }
}

static void refuses_a_tree_far_larger_than_its_text(UNUSED void **state)
{
    static const char *const fillers[] = {"{},", "[],", "0,", "'',"};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        struct buffer text = {0};
        struct error err;
        buffer_add_text(&text, "{'messages':[");
        while (text.size < MIB)
            buffer_add_text(&text, fillers[i]);
        assert_null(sample_try(PUBLISH, buffer_text(&text), &err));
        assert_mentions(&err, "too many");
        buffer_clear(&text);
    }
}

static void the_fullest_publish_fits_both_codecs(UNUSED void **state)
{
    struct buffer text = {0}, packed = {0};
    struct error err;
    buffer_add_text(&text, "{'messages':[");
    for (int i = 0; i < MAX_PUBLISH_MESSAGES; i++) {
        buffer_printf(&text, "%s{'data':'aGk=','orderingKey':'o','attributes':{", i ? "," : "");
        for (int j = 0; j < 100; j++)
            buffer_printf(&text, "%s'%d':'v'", j ? "," : "", j);
        buffer_add_text(&text, "}}");
    }
    buffer_add_text(&text, "]}");
    wire_pack(sample(PUBLISH, buffer_text(&text)), &packed);
    PublishRequest *request = wire_unpack(PUBLISH, packed.data, packed.size, &samples, &err);
    assert_non_null(request);
    assert_int_equal(request->messages[999]->n_attributes, 100);
    assert_true(validate_messages(request->messages, request->n_messages, &err));
    buffer_clear(&text);
    buffer_clear(&packed);
}

static void sets_a_field_from_a_query(UNUSED void **state)
{
    ListRequest request = LIST_REQUEST__INIT;
    struct error err;
    assert_true(mapping_set_text(&request.base, "pageSize", "25", &samples, &err));
    assert_true(mapping_set_text(&request.base, "page_token", "007", &samples, &err));
    assert_string_equal(sample_json(&request), "{'pageSize':25,'pageToken':'007'}");
    assert_false(mapping_set_text(&request.base, "pageSize", "", &samples, &err));
    assert_mentions(&err, "'pageSize': expected a whole number");
}

static void base64_reads_any_bytes_in_any_form(UNUSED void **state)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        uint8_t bytes[40];
        size_t size = round % sizeof bytes;
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)seeded_next(&seed);
        struct buffer text = {0};
        text_add_base64(&text, bytes, size);
        bool url_safe = seeded_below(&seed, 2);
        for (size_t i = 0; url_safe && i < text.size; i++)
            if (text.data[i] == '+' || text.data[i] == '/')
                text.data[i] = text.data[i] == '+' ? '-' : '_';
        if (seeded_below(&seed, 2))
            text.size = strcspn(buffer_text(&text), "=");

        ProtobufCBinaryData read;
        assert_true(base64_decode(text.data, text.size, &read, &samples));
        assert_int_equal(read.len, size);
        assert_memory_equal(read.data, bytes, size);
        if (size > 0) {
            text.data[seeded_below(&seed, text.size)] = "\n .*@[`{:\xc3"[round % 10];
            assert_false(base64_decode(text.data, text.size, &read, &samples));
        }
        buffer_clear(&text);
    }
}

static void damaged_text_is_refused_or_read_back_unchanged(UNUSED void **state)
{
    static const char original[] =
        "{\"messages\":[{\"data\":\"aGk=\",\"attributes\":{\"k\":\"\\ud83d\\ude00\\\"\",\"l\":\"\"}"
        ","
        "\"publishTime\":\"2026-03-04T05:06:07Z\"},{\"orderingKey\":\"\\u00e9\"}],\"topic\":null}";
    static const char noise[] = "{}[]\":,\\u0'de \xff";
    uint64_t seed = 2;
    int accepted = 0;
    for (int round = 0; round < 10000; round++) {
        size_t size = sizeof original - 1 - (round % 8 == 0 ? seeded_below(&seed, 100) : 0);
        char *text = memcpy(memory_resize(NULL, size), original, size);
        for (int i = 0; i <= round % 3; i++)
            text[seeded_below(&seed, size)] = noise[seeded_below(&seed, sizeof noise)];
        void *first = wire_new(PUBLISH, &samples), *second = wire_new(PUBLISH, &samples);
        struct error err;
        struct buffer written = {0};
        if (json_decode(first, text, size, &samples, &err)) {
            json_encode(first, false, &written);
            assert_true(json_decode(second, written.data, written.size, &samples, &err));
            assert_true(wire_equal(first, second));
            accepted++;
        }
        buffer_clear(&written);
        free(text);
    }
    assert_in_range(accepted, 50, 5000);
}

static void assert_same_tree(const struct node *node, json_object *theirs)
{
    if (node->kind == NODE_MAP) {
        assert_int_equal(node->size, json_object_object_length(theirs));
        for (size_t i = 0; i < node->size; i++)
            assert_same_tree(&node->children[i],
                             json_object_object_get(theirs, node->children[i].key));
    } else if (node->kind == NODE_LIST) {
        assert_int_equal(node->size, json_object_array_length(theirs));
        for (size_t i = 0; i < node->size; i++)
            assert_same_tree(&node->children[i], json_object_array_get_idx(theirs, i));
    } else if (node->kind == NODE_TEXT) {
        assert_int_equal(node->size, json_object_get_string_len(theirs));
        assert_memory_equal(node->text, json_object_get_string(theirs), node->size + 1);
    } else {
        assert_int_equal(node->kind == NODE_NULL, theirs == NULL);
    }
}

static void parses_what_json_c_does_to_the_same_tree(UNUSED void **state)
{
    static const char original[] =
        "{\"a\": [true, null, {}, [[]], \"\\\\\\\"\\/\\b\\f\\n\\r\\t\"],\r\n"
        "\t\"b\": {\"c\": \"x\\u0041\\u00e9\\u20ac\\u0000y\\\\\", \"\": false}} ";
    static const char noise[] = "{}[]\":,\\ux \xff";
    uint64_t seed = 3;
    int accepted = 0;
    for (int round = 0; round < 10000; round++) {
        char text[sizeof original];
        memcpy(text, original, sizeof text);
        for (int i = 0; i < round % 3; i++)
            text[seeded_below(&seed, sizeof text - 1)] =
                noise[seeded_below(&seed, sizeof noise - 1)];
        json_tokener *tokener = json_tokener_new();
        json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
        json_object *theirs = json_tokener_parse_ex(tokener, text, sizeof text - 1);
        json_tokener_free(tokener);

        struct arena arena = {0};
        struct node root;
        struct error err = {0};
        if (json_parse(text, sizeof text - 1, &root, &arena, &err)) {
            assert_non_null(theirs);
            assert_same_tree(&root, theirs);
            accepted++;
        } else if (theirs) {
            assert_mentions(&err, " key ");
        }
        json_object_put(theirs);
        arena_clear(&arena);
    }
    assert_in_range(accepted, 3500, 8000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_spelling_and_writes_one),
        cmocka_unit_test(writes_enums_as_numbers_on_request),
        cmocka_unit_test(names_the_cause_of_a_refusal),
        cmocka_unit_test(refuses_a_tree_far_larger_than_its_text),
        cmocka_unit_test(the_fullest_publish_fits_both_codecs),
        cmocka_unit_test(sets_a_field_from_a_query),
        cmocka_unit_test(base64_reads_any_bytes_in_any_form),
        cmocka_unit_test(parses_what_json_c_does_to_the_same_tree),
        cmocka_unit_test(damaged_text_is_refused_or_read_back_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
