import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { Observer } from './handler.ts';
import type { Carrier } from './runner.ts';

/** The braces are a hash tag. They put every key in one slot, as BullMQ's scripts need on Redis in cluster mode. */
const PREFIX = '{podpath}';
const RECONNECT_MS = 1000;
const FLUSH_LIMIT_MS = 500;

/** Past this many unanswered wake-ups Redis counts as down, so that a hung one cannot fill memory. */
const MAX_IN_FLIGHT = 1000;

/** Repeats of a key are dropped, but one that arrives during the key's job runs after it. */
function optionsFor(key: string) {
  return { deduplication: { id: key, keepLastIfActive: true }, removeOnComplete: true, removeOnFail: true };
}

function queueName(kind: string, isUrgent: boolean | undefined): string {
  return isUrgent ? `${kind}-urgent` : kind;
}

/** A channel, where a queue for each worker would leave its keys behind when the worker died. */
function channelOf(workerId: string): string {
  return `${PREFIX}:worker:${workerId}`;
}

export async function connectBullmq(url: string, observer: Observer): Promise<Carrier> {
  const onError = (error: unknown): void => observer.trouble('Redis is unreachable; the sweep stands in', error);
  const retryStrategy = (): number => RECONNECT_MS;
  const producer = new Redis(url, { retryStrategy, enableOfflineQueue: false, commandTimeout: 5000 }).on(
    'error',
    onError,
  );
  const queues = new Map<string, Queue>();
  const workers: Worker[] = [];
  const connections = [producer];
  const inFlight = new Set<Promise<unknown>>();
  const isReady = (): boolean => producer.status === 'ready' && inFlight.size < MAX_IN_FLIGHT;

  function queueFor(kind: string): Queue {
    const options = { connection: producer, prefix: PREFIX, skipVersionCheck: true, skipMetasUpdate: true };
    const queue = queues.get(kind) ?? new Queue(kind, options).on('error', onError);
    queues.set(kind, queue);
    return queue;
  }

  function connect(): Redis {
    const connection = new Redis(url, { retryStrategy, maxRetriesPerRequest: null }).on('error', onError);
    connections.push(connection);
    return connection;
  }

  async function flush(): Promise<void> {
    await Promise.race([Promise.all(inFlight), sleep(FLUSH_LIMIT_MS, undefined, { ref: false })]);
  }

  // Worth a short wait, so that the first wake-up is not lost; the service starts without Redis all the same.
  await once(producer, 'ready', { signal: AbortSignal.timeout(FLUSH_LIMIT_MS) }).catch(() => {});
  return {
    get ready() {
      return isReady();
    },
    wake(kind, key, { isUrgent, workerId } = {}) {
      if (!isReady()) return;
      const sending: Promise<unknown> = workerId
        ? producer.publish(channelOf(workerId), `${kind} ${key} ${isUrgent ? 'urgent' : 'usual'}`)
        : queueFor(queueName(kind, isUrgent)).add(kind, { key }, optionsFor(key));
      const sent = sending.catch(onError).finally(() => inFlight.delete(sent));
      inFlight.add(sent);
    },
    consume(kind, { concurrency, isUrgent }, run) {
      const options = { connection: connect(), prefix: PREFIX, concurrency, runRetryDelay: RECONNECT_MS };
      const worker = new Worker<{ key: string }>(queueName(kind, isUrgent), (job) => run(job.data.key), options);
      workers.push(worker.on('error', onError));
    },
    listen(workerId, wake) {
      const subscriber = connect().on('message', (_channel, message) => {
        const [kind = '', key = '', urgency] = message.split(' ');
        wake(kind, key, { isUrgent: urgency === 'urgent' });
      });
      subscriber.subscribe(channelOf(workerId)).catch(onError);
    },
    flush,
    async close() {
      await flush();
      const closing = [...workers, ...queues.values()].map((part) => part.close());
      await Promise.race([Promise.allSettled(closing), sleep(RECONNECT_MS)]);
      for (const connection of connections) connection.disconnect();
    },
  };
}
