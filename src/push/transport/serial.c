#include "push/transport/serial.h"

#include "base/memory.h"

struct serial {
    struct carrier carrier;
    struct buffer first_record; /* the head, and as much of the body as fits beside it */
    size_t head_size;
};

static struct serial *serial_of(struct carrier *carrier)
{
    return CONTAINER_OF(carrier, struct serial, carrier);
}

static void begin(struct carrier *carrier, struct post *post)
{
    struct serial *serial = serial_of(carrier);
    const struct destination *destination = carrier->cargo->destination;
    const struct buffer *body = &post->request.body;
    struct buffer *first = &serial->first_record;
    buffer_reserve(first, MIN(body->size + KIB / 2, LINK_RECORD_SIZE));
    request_write_head(&post->request, destination->host, destination->target, first);
    serial->head_size = first->size;
    buffer_add(first, body->data,
               MIN(body->size, LINK_RECORD_SIZE - MIN(first->size, LINK_RECORD_SIZE)));
    post->stage = POST_WRITING;
    post->offset = carrier->link->written;
}

static void end_exchange(struct carrier *carrier, struct post *post)
{
    if (!post->reply.leaves_connection_usable || !post_is_written(post))
        carrier->state = CARRIER_BROKEN;
    carrier->has_served = true;
    cargo_conclude(carrier->cargo, post, OUTCOME_MALFORMED, NULL);
}

/* Returns true once all is written. */
static bool write_rest(struct serial *serial, struct post *post)
{
    struct link *link = serial->carrier.link;
    const struct buffer *first = &serial->first_record, *body = &post->request.body;
    size_t size = serial->head_size + body->size;
    if (post->written < first->size)
        post->written += link_write(link, first->data + post->written, first->size - post->written);
    if (post->written >= first->size && post->written < size)
        post->written += link_write(link, body->data + (post->written - serial->head_size),
                                    size - post->written);
    return post->written == size;
}

static void write_request(struct carrier *carrier)
{
    struct post *post = carrier->cargo->begun;
    if (!post || post_is_written(post) || !write_rest(serial_of(carrier), post))
        return;
    bool is_answered = post->stage == POST_ACKED_EARLY;
    buffer_clear(&serial_of(carrier)->first_record);
    cargo_note_written(carrier->cargo, post);
    if (is_answered)
        end_exchange(carrier, post);
}

static void read_reply(struct carrier *carrier, const char *data, size_t size)
{
    struct post *post = carrier->cargo->begun;
    if (!post || post->stage == POST_ACKED_EARLY) {
        /* Bytes that answer nothing would be taken for the next reply. */
        carrier->state = CARRIER_BROKEN;
    } else if (reply_read(&post->reply, data, size)) {
        if (post_is_acked_early(post))
            post->stage = POST_ACKED_EARLY;
        else
            end_exchange(carrier, post);
    }
}

static void cancel(struct carrier *carrier, UNUSED struct post *post)
{
    carrier->state = CARRIER_BROKEN;
}

static void free_serial(struct carrier *carrier)
{
    buffer_clear(&serial_of(carrier)->first_record);
    free(serial_of(carrier));
}

struct carrier *serial_new(struct link *link, struct cargo *cargo)
{
    static const struct carrier_methods methods = {.begin = begin,
                                                   .write = write_request,
                                                   .read = read_reply,
                                                   .cancel = cancel,
                                                   .free = free_serial};
    struct serial *serial = NEW(struct serial);
    serial->carrier = (struct carrier){
        .methods = &methods, .link = link, .cargo = cargo, .state = CARRIER_OPEN, .limit = 1};
    return &serial->carrier;
}
