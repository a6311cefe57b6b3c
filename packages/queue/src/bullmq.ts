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

export async function connectBullmq(url: string, observer: Observer): Promise<Carrier> {
  const onError = (error: unknown): void => observer.trouble('Redis is unreachable; the sweep stands in', error);
  const retryStrategy = (): number => RECONNECT_MS;
  const producer = new Redis(url, { retryStrategy, enableOfflineQueue: false, commandTimeout: 5000 }).on(
    'error',
    onError,
  );
  const queues = new Map<string, Queue>();
  const consumers: { worker: Worker; connection: Redis }[] = [];
  const inFlight = new Set<Promise<unknown>>();
  const isReady = (): boolean => producer.status === 'ready' && inFlight.size < MAX_IN_FLIGHT;

  function queueFor(kind: string): Queue {
    const options = { connection: producer, prefix: PREFIX, skipVersionCheck: true, skipMetasUpdate: true };
    const queue = queues.get(kind) ?? new Queue(kind, options).on('error', onError);
    queues.set(kind, queue);
    return queue;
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
    wake(kind, key) {
      if (!isReady()) return;
      const sent = queueFor(kind)
        .add(kind, { key }, optionsFor(key))
        .catch(onError)
        .finally(() => inFlight.delete(sent));
      inFlight.add(sent);
    },
    consume(kind, concurrency, run) {
      const connection = new Redis(url, { retryStrategy, maxRetriesPerRequest: null }).on('error', onError);
      const options = { connection, prefix: PREFIX, concurrency, runRetryDelay: RECONNECT_MS };
      const worker = new Worker<{ key: string }>(kind, (job) => run(job.data.key), options).on('error', onError);
      consumers.push({ worker, connection });
    },
    flush,
    async close() {
      await flush();
      const closing = [...consumers.map(({ worker }) => worker), ...queues.values()].map((part) => part.close());
      await Promise.race([Promise.allSettled(closing), sleep(RECONNECT_MS)]);
      for (const connection of [producer, ...consumers.map((consumer) => consumer.connection)]) connection.disconnect();
    },
  };
}
