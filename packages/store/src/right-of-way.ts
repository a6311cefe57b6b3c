// A process has one thread, and an alert needs dozens of answers from the database on its way. If long work merely
// paused between its steps, each of those answers would wait for one more step. So short work may finish first.
import { setTimeout as sleep } from 'node:timers/promises';

/** Work that has run for longer is not short. It may be waiting for a slow receiver. */
const SHORT_MS = 1000;

/** So long work advances, however much else there is to do. */
const LONGEST_PAUSE_MS = 100;

interface Work {
  owner: string;
  startedAt: number;
  ended: Promise<unknown>;
}

const running = new Set<Work>();

/** Has long work pause for this. `owner` is the id of the cluster or organisation that it serves. */
export function withRightOfWay<Result>(owner: string, run: () => Promise<Result>): Promise<Result> {
  const result = run();
  const forget = (): boolean => running.delete(work);
  const work: Work = { owner, startedAt: performance.now(), ended: result.then(forget, forget) };
  running.add(work);
  return result;
}

/** Long work calls this between its steps, and outside transactions. Its owner's work then counts as long. */
export async function giveWay(owner: string, wait: (ms: number) => Promise<unknown> = sleep): Promise<void> {
  // Requests that came during the last step begin meanwhile.
  await wait(1);
  const now = performance.now();
  for (const work of running) if (work.owner === owner || now - work.startedAt > SHORT_MS) running.delete(work);
  if (running.size > 0)
    await Promise.race([Promise.all([...running].map(({ ended }) => ended)), wait(LONGEST_PAUSE_MS)]);
}
