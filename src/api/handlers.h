/* handlers.h - the handlers in the table of methods, by the file that has them. */
#pragma once

struct call;

void projects_list(struct call *call);

void topics_create(struct call *call);
void topics_get(struct call *call);
void topics_update(struct call *call);
void topics_delete(struct call *call);
void topics_list(struct call *call);
void topics_list_subscriptions(struct call *call);
void topics_list_snapshots(struct call *call);

void publish(struct call *call);
void publish_checked(struct call *call); /* for a request that the gateway has made itself */

void subscriptions_create(struct call *call);
void subscriptions_get(struct call *call);
void subscriptions_update(struct call *call);
void subscriptions_delete(struct call *call);
void subscriptions_list(struct call *call);
void subscriptions_detach(struct call *call);
void subscriptions_modify_push_config(struct call *call);
void subscriptions_pause(struct call *call);
void subscriptions_resume(struct call *call);
void secrets_rotate(struct call *call);

void pull(struct call *call);
void stream_pull(struct call *call);
void acks_acknowledge(struct call *call);
void acks_modify_deadline(struct call *call);

void snapshots_create(struct call *call);
void snapshots_get(struct call *call);
void snapshots_update(struct call *call);
void snapshots_delete(struct call *call);
void snapshots_list(struct call *call);

void replay_seek(struct call *call);
void replay_redrive(struct call *call);

void policies_get(struct call *call);
void policies_set(struct call *call);
void policies_test(struct call *call);

void insight_status(struct call *call);
void insight_list_statuses(struct call *call);
void insight_attempts(struct call *call);
void insight_peek(struct call *call);
