// Publishing and streaming pull through Google's client, for a trial's traffic.
import { setTimeout as sleep } from 'node:timers/promises';
import { googleClient } from '../e2e/support/google.js';
import { defer, subscriptionName, topicName } from '../e2e/support/index.js';

const STREAM_LIFETIME = 5000;

export async function startGrpc(scope, gateway) {
  const settings = await (await googleClient(scope, gateway)).getClientConfig();
  const { v1 } = await import('@google-cloud/pubsub');
  const [publisher, subscriber] = [
    new v1.PublisherClient(settings),
    new v1.SubscriberClient(settings),
  ];
  defer(scope, () => Promise.all([publisher.close(), subscriber.close()]));
  await Promise.all([publisher.initialize(), subscriber.initialize()]);

  return {
    /** Neither retries nor bundles, as the ledger must know of each call. */
    async publish(topic, messages) {
      const [reply] = await publisher.publish(
        { topic: topicName(topic), messages },
        { retry: null, isBundling: false },
      );
      return reply.messageIds;
    },

    /** Consumes from one stream after another, until the traffic stops publishing. */
    async stream(traffic, subscription) {
      while (traffic.isPublishing) {
        const call = subscriber.streamingPull().on('error', () => {});
        call.on('data', ({ receivedMessages }) =>
          call.write(answer(traffic, subscription, receivedMessages)),
        );
        call.write({
          subscription: subscriptionName(subscription.name),
          streamAckDeadlineSeconds: 10,
        });
        await sleep(STREAM_LIFETIME);
        call.removeAllListeners('data').cancel();
      }
    },
  };
}

function answer(traffic, subscription, received) {
  const [ackIds, nacked] = [[], []];
  for (const { ackId, message } of received) {
    const accepted = traffic.accepts(subscription, {
      ...message,
      data: message.data.toString('base64'),
    });
    (accepted ? ackIds : nacked).push(ackId);
  }
  return { ackIds, modifyDeadlineAckIds: nacked, modifyDeadlineSeconds: nacked.map(() => 0) };
}
