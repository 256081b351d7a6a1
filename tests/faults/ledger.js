// What was published and what came back, for checker.js to judge. It keeps a fingerprint of each
// message rather than its content, so that millions fit in memory.

const DEAD_LETTER_ATTRIBUTE = 'CloudPubSubDeadLetterSource';

/** FNV-1a over all that a publisher sets. */
function fingerprintOf({ data, orderingKey = '', attributes = {} }) {
  const names = Object.keys(attributes).filter((name) => !name.startsWith(DEAD_LETTER_ATTRIBUTE));
  const text = [
    data,
    orderingKey,
    ...names.sort().flatMap((name) => [name, attributes[name]]),
  ].join();
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash;
}

export class Ledger {
  /**
   * By serial number, which is the order of sending. `id` is 0 unless the publish was confirmed.
   * One that was `resent` may also have been stored under another ID.
   * @type {{topic: string, colour?: string, key?: string, fingerprint: number, id: number,
   *   resent: boolean}[]}
   */
  messages = [];
  /**
   * In order of arrival. A dead letter is entered under the subscription that gave up on it.
   * @type {{subscription: string, serial: number, id: number, fingerprint: number,
   *   accepted: boolean, deadLetter: boolean}[]}
   */
  deliveries = [];
  confirmed = 0;

  /** Enters a message, in the API's form, and writes its serial number into its attributes. */
  send(topic, message) {
    message.attributes.serial = String(this.messages.length);
    this.messages.push({
      topic,
      colour: message.attributes.colour,
      key: message.orderingKey,
      fingerprint: fingerprintOf(message),
      id: 0,
      resent: false,
    });
  }

  confirm(message, id, resent = false) {
    Object.assign(this.messages[message.attributes.serial], { id: Number(id), resent });
    this.confirmed++;
  }

  /** `accepted` says that the consumer is done with it, and will ack. */
  receive(subscription, message, accepted) {
    const source = message.attributes?.[`${DEAD_LETTER_ATTRIBUTE}Subscription`];
    this.deliveries.push({
      subscription: source ?? subscription,
      serial: Number(message.attributes?.serial),
      id: Number(message.messageId),
      fingerprint: fingerprintOf(message),
      accepted,
      deadLetter: source !== undefined,
    });
  }
}
