#include "api/payload.h"

#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/check.h"

#define INFLATE_STEP (16 * KIB)
#define GZIP_OR_ZLIB (MAX_WBITS + 32)

bool payload_check_size(size_t size, struct error *err)
{
    return size <= PAYLOAD_MAX_SIZE ||
           error_set(err, STATUS_INVALID_ARGUMENT,
                     "Request payload size exceeds the limit: %zu bytes.", PAYLOAD_MAX_SIZE);
}

bool payload_parse_encoding(const char *encoding, bool *compressed, struct error *err)
{
    *compressed = encoding && strcasecmp(encoding, "identity") != 0;
    return !*compressed || strcasecmp(encoding, "gzip") == 0 ||
           strcasecmp(encoding, "deflate") == 0 ||
           error_set(err, STATUS_UNIMPLEMENTED,
                     "The encoding \"%.40s\" is not supported. Use gzip or deflate.", encoding);
}

bool payload_inflate(const char *data, size_t size, struct buffer *out, struct error *err)
{
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    CHECK(inflateInit2(&stream, GZIP_OR_ZLIB) == Z_OK);
    int result = Z_OK;
    while (result == Z_OK && out->size <= PAYLOAD_MAX_SIZE) {
        stream.next_out = (Bytef *)buffer_reserve(out, INFLATE_STEP);
        size_t room = MIN(out->capacity, PAYLOAD_MAX_SIZE + 1) - out->size;
        stream.avail_out = (uInt)room;
        result = inflate(&stream, Z_NO_FLUSH);
        out->size += room - stream.avail_out;
        if (result == Z_STREAM_END && stream.avail_in > 0)
            result = inflateReset(&stream); /* gzip may have several members */
    }
    inflateEnd(&stream);

    if (!payload_check_size(out->size, err))
        return false;
    return result == Z_STREAM_END || error_set(err, STATUS_INVALID_ARGUMENT,
                                               "The compressed request is corrupt or cut short.");
}
