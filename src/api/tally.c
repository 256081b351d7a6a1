#include "api/tally.h"

#include "model/requests.pb-c.h"
#include "queue/batching.h"
#include "queue/metering.h"

static void count_request(const struct api *api, const char *method, enum status told)
{
    meter_count(api->queue->metering->gateway, METRIC_API_REQUESTS,
                LABELS(method, status_name(told)), 1);
}

void tally_call(const struct call *call, enum status told, bool succeeded)
{
    const struct queue *queue = call->api->queue;
    const ProtobufCMessageDescriptor *type = call->method->request;
    count_request(call->api, call->method->name, told);

    bool publishes = type == &publish_request__descriptor;
    bool pulls = type == &pull_request__descriptor || type == &streaming_pull_request__descriptor;
    const struct resource *subject =
        publishes || pulls ? catalog_find(queue->catalog, needs_subject(call), NULL) : NULL;
    if (!subject || (publishes ? !subject->record->topic : !subject->record->subscription))
        return;
    struct meter *meter = metering_of(queue, subject);
    meter_count(meter, publishes ? METRIC_PUBLISH_REQUESTS : METRIC_PULL_REQUESTS,
                LABELS(status_name(told)), 1);
    if (publishes && succeeded) {
        const PublishRequest *request = (PublishRequest *)call->request;
        for (size_t i = 0; i < request->n_messages; i++)
            meter_observe(meter, METRIC_MESSAGE_SIZE, (int64_t)batching_size(request->messages[i]));
    }
}

void tally_refusal(const struct api *api, enum status told)
{
    count_request(api, "Unknown", told);
}
