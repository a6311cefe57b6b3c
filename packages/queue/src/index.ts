import type { Observer } from './handler.ts';
import type { Carrier } from './runner.ts';

export * from './duty.ts';
export type * from './handler.ts';
export * from './runner.ts';

/** BullMQ is slow to load, so only a process with a `REDIS_URL` loads it. */
export async function connectCarrier(redisUrl: string, observer: Observer): Promise<Carrier> {
  return (await import('./bullmq.ts')).connectBullmq(redisUrl, observer);
}
export { watchSlowdown } from './slowdown.ts';
