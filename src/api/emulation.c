#include "api/emulation.h"

#include "model/url.h"
#include "model/wire.h"

void emulation_allow_plaintext(Subscription *subscription, struct arena *arena)
{
    const char *url = subscription->push_config ? subscription->push_config->push_endpoint : "";
    struct error err;
    if (url_check_endpoint(url, false, &err) || !url_check_endpoint(url, true, &err))
        return;
    if (!subscription->delivery)
        subscription->delivery = wire_new(&delivery__descriptor, arena);
    subscription->delivery->allow_plaintext = true;
}
