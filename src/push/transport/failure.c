/* libcurl's own messages may quote the URL or the peer, so none of them goes into an outcome. */
#include "push/transport/failure.h"

#include <errno.h>
#include <linux/sockios.h>
#include <openssl/x509.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/macros.h"

bool failure_is_local(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

/* A look-up needs a few descriptors, and without them it fails as if the name were unknown. */
static struct outcome lookup_failure(void)
{
    int probes[3];
    size_t count = 0;
    while (count < COUNT_OF(probes) &&
           (probes[count] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) >= 0)
        count++;
    int error = count < COUNT_OF(probes) ? errno : 0;
    while (count > 0)
        close(probes[--count]);
    return failure_is_local(error) ? outcome_failure(OUTCOME_NOT_SENT, strerror(error))
                                   : outcome_failure(OUTCOME_UNKNOWN_HOST, NULL);
}

static struct outcome dial_failure(CURL *easy)
{
    long error = 0;
    curl_easy_getinfo(easy, CURLINFO_OS_ERRNO, &error);
    if (error == ECONNREFUSED)
        return outcome_failure(OUTCOME_REFUSED, NULL);
    if (error == ECONNRESET)
        return outcome_failure(OUTCOME_RESET, NULL);
    return outcome_failure(OUTCOME_UNREACHABLE, error ? strerror((int)error) : NULL);
}

static struct outcome proxy_certificate_failure(CURL *easy)
{
    /* OpenSSL judges the chain. libcurl then checks the name, and leaves no verdict of its own. */
    long verdict = X509_V_OK;
    curl_easy_getinfo(easy, CURLINFO_PROXY_SSL_VERIFYRESULT, &verdict);
    if (verdict == X509_V_OK || verdict == X509_V_ERR_UNSPECIFIED)
        verdict = X509_V_ERR_HOSTNAME_MISMATCH;
    return outcome_failure(OUTCOME_BAD_CERTIFICATE, X509_verify_cert_error_string(verdict));
}

struct outcome failure_too_slow(void)
{
    return outcome_failure(OUTCOME_UNREACHABLE, "no connection was made in time");
}

struct outcome failure_to_connect(CURL *easy, CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return lookup_failure();
    case CURLE_URL_MALFORMAT:
        return outcome_failure(OUTCOME_UNKNOWN_HOST, "not a valid name");
    case CURLE_OPERATION_TIMEDOUT:
        return failure_too_slow();
    case CURLE_COULDNT_CONNECT:
        return dial_failure(easy);
    case CURLE_PEER_FAILED_VERIFICATION:
        return proxy_certificate_failure(easy);
    case CURLE_SSL_CONNECT_ERROR:
        return outcome_failure(OUTCOME_TLS_FAILED, NULL);
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return outcome_failure(OUTCOME_RESET, NULL);
    case CURLE_OUT_OF_MEMORY:
        return outcome_failure(OUTCOME_NOT_SENT, strerror(ENOMEM));
    default:
        return outcome_failure(OUTCOME_UNREACHABLE, curl_easy_strerror(code));
    }
}

/* An orderly close acknowledges all that its sender had received, so one that leaves our request
 * unacknowledged came first. A bare reset or a silence would prove nothing: the acknowledgement may
 * have been delayed or lost. */
bool failure_preceded_request(curl_socket_t socket, size_t written)
{
    int unacknowledged;
    return ioctl(socket, SIOCOUTQ, &unacknowledged) == 0 && (size_t)unacknowledged >= written;
}
