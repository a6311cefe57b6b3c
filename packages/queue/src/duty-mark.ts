import { Redis } from 'ioredis';
import type { Observer } from './handler.ts';

const KEY = 'podpath:on-duty';
const PATIENCE_MS = 300;

/** Sets the mark, and says whether it did. While Redis is away, it always says so. */
export type Mark = (onlyIfFree: boolean) => Promise<boolean>;

export function markInRedis(url: string, lastsMs: number, observer: Pick<Observer, 'trouble'>): Mark {
  const onError = (error: unknown): void =>
    observer.trouble('Redis is unreachable; workers are called more often', error);
  const redis = new Redis(url, { commandTimeout: PATIENCE_MS, maxRetriesPerRequest: 0 }).on('error', onError);
  return async (onlyIfFree) => {
    const reply = onlyIfFree ? redis.set(KEY, 1, 'PX', lastsMs, 'NX') : redis.set(KEY, 1, 'PX', lastsMs);
    return (await reply.catch(onError)) !== null;
  };
}
