import { setTimeout as sleep } from 'node:timers/promises';

/** A long wait polls less often, which leaves the CPU to what it waits for. */
function pauseAfter(waitedMs: number): number {
  return Math.min(Math.max(waitedMs / 20, 200), 1000);
}

/** Polls until `check` returns something truthy. What it last threw goes in the error. */
export async function waitFor<T>(
  what: string,
  check: () => T | Promise<T>,
  timeoutMs = 90_000,
): Promise<Exclude<NonNullable<T>, false>> {
  const startedAt = Date.now();
  for (;;) {
    let reason = '';
    try {
      const value = await check();
      if (value) return value as Exclude<NonNullable<T>, false>;
    } catch (error) {
      reason = `: ${(error as Error).message}`;
    }
    const waitedMs = Date.now() - startedAt;
    if (waitedMs > timeoutMs) throw new Error(`Waited ${timeoutMs / 1000} s for ${what}${reason}`);
    await sleep(pauseAfter(waitedMs));
  }
}

/** Makes calls of `task` wait for each other. */
export function oneAtATime<Input>(task: (input: Input) => Promise<unknown>): (input: Input) => Promise<unknown> {
  let last: Promise<unknown> = Promise.resolve();
  return (input) => {
    const run = (): Promise<unknown> => task(input);
    last = last.then(run, run);
    return last;
  };
}
