#include "cli/client/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_SIZE (256 * KIB)

static bool fail(const struct input *input, struct error *err)
{
    return error_set(err, STATUS_INTERNAL, "cannot read %.300s: %s", input->name, strerror(errno));
}

bool input_open(struct input *input, const char *path, struct error *err)
{
    bool is_standard = strcmp(path, "-") == 0;
    *input = (struct input){
        .name = is_standard ? "standard input" : path,
        .fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
    };
    struct stat about;
    if (input->fd < 0 || fstat(input->fd, &about) != 0)
        return fail(input, err);
    input->size = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    return true;
}

void input_close(struct input *input)
{
    if (input->fd >= 0)
        close(input->fd);
    buffer_clear(&input->held);
}

bool input_is_ready(const struct input *input)
{
    return poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, 0) > 0;
}

bool input_fill(struct input *input, size_t limit, struct error *err)
{
    struct buffer *held = &input->held;
    if (input->taken > 0) {
        held->size -= input->taken;
        memmove(held->data, held->data + input->taken, held->size);
        input->searched -= input->taken;
        input->taken = 0;
    }
    if (held->size > limit)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%.300s holds a message that is too large: the limit is 10 MB",
                         input->name);
    /* One byte more, for the NUL after a last line that has no end. */
    ssize_t size = read(input->fd, buffer_reserve(held, READ_SIZE + 1), READ_SIZE);
    if (size < 0)
        return errno == EINTR || fail(input, err);
    held->size += (size_t)size;
    input->consumed += (uint64_t)size;
    input->has_ended = size == 0;
    return true;
}

char *input_take_line(struct input *input, size_t *size)
{
    struct buffer *held = &input->held;
    while (input->taken < held->size) {
        char *start = held->data + input->taken;
        char *end = memchr(held->data + input->searched, '\n', held->size - input->searched);
        input->searched = end ? (size_t)(end + 1 - held->data) : held->size;
        if (!end && !input->has_ended)
            return NULL;
        input->taken = input->searched;
        input->line++;

        end = end ? end : held->data + held->size;
        while (end > start && end[-1] && strchr(BLANKS, end[-1]))
            end--;
        *end = '\0';
        /* On any line, since files get joined. */
        if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            start += strlen(BYTE_ORDER_MARK);
        start += strspn(start, BLANKS);
        *size = (size_t)(end - start);
        if (*size > 0)
            return start;
    }
    return NULL;
}
