import { once } from 'node:events';
import { afterEach, expect, it, vi } from 'vitest';
import { drain, startRunner } from './runner.ts';

const observer = { jobEnded: vi.fn(), swept: vi.fn(), trouble: vi.fn() };
const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });
const untilAborted = (_key, { signal }) => once(signal, 'abort');

/** A handler over a set that stands for its outbox. */
function outbox(kind, keys, work = async (_key, _job) => {}) {
  const waiting = new Set<string>(keys);
  const started: string[] = [];
  const dueAt = Date.now();
  const run = async (key, job) => {
    started.push(key);
    await work(key, job);
    waiting.delete(key);
  };
  return { kind, concurrency: 2, waiting, started, run, due: async () => [...waiting].map((key) => ({ key, dueAt })) };
}

let runner: ReturnType<typeof startRunner> | undefined;
afterEach(() => runner?.stop());

it('finds work that nobody announced, while another kind hangs', async () => {
  const [slow, quick] = [outbox('slow', ['a', 'b', 'c'], untilAborted), outbox('quick', [])];
  runner = startRunner({ handlers: [slow, quick], observer });
  await eventually(() => expect(slow.started).toEqual(['a', 'b']));
  quick.waiting.add('x');
  await eventually(() => expect(quick.started).toEqual(['x']));
  expect(slow.started).toEqual(['a', 'b']);
});

it('runs a key once more for any number of wake-ups during its job', async () => {
  let release = () => {};
  const handler = outbox('work', [], () => new Promise((resolve) => (release = resolve)));
  runner = startRunner({ handlers: [handler], observer });
  runner.wake('work', 'a');
  await eventually(() => expect(handler.started).toEqual(['a']));
  for (let count = 0; count < 5; count++) runner.wake('work', 'a');
  release();
  await eventually(() => expect(handler.started).toEqual(['a', 'a']));
  release();
  await runner.stop();
  expect(handler.started).toEqual(['a', 'a']);
});

it('runs a key again at the time that its job returns', async () => {
  const run = vi.fn().mockResolvedValueOnce(Date.now() + 50);
  runner = startRunner({ handlers: [{ ...outbox('work', []), run }], observer });
  runner.wake('work', 'a');
  await eventually(() => expect(run).toHaveBeenCalledTimes(2));
});

it('keeps that time through a wake-up that finds nothing to do', async () => {
  const run = vi.fn().mockImplementationOnce(async (key, job) => {
    job.wake('work', key);
    return Date.now() + 300;
  });
  runner = startRunner({ handlers: [{ ...outbox('work', []), run }], observer });
  runner.wake('work', 'a');
  await eventually(() => expect(run).toHaveBeenCalledTimes(3));
});

it('tries a failed job again, and outlives a failed sweep', async () => {
  const handler = outbox('work', ['a'], vi.fn().mockRejectedValueOnce(new Error('job')));
  const due = vi.fn(handler.due).mockRejectedValueOnce(new Error('sweep'));
  runner = startRunner({ handlers: [{ ...handler, due }], observer });
  await eventually(() => expect(handler.waiting.size).toBe(0));
  expect(handler.started).toEqual(['a', 'a']);
  expect(observer.jobEnded).toHaveBeenCalledWith(expect.objectContaining({ error: new Error('job') }));
});

it('runs work itself when the carrier swallows it', async () => {
  const handler = outbox('work', ['a']);
  const carrier = { ready: true, wake: vi.fn(), consume: vi.fn(), listen: vi.fn() };
  runner = startRunner({ handlers: [handler], observer, carrier });
  await eventually(() => expect(handler.started).toEqual(['a']));
  expect(carrier.wake).toHaveBeenCalledWith('work', 'a', {});
});

it('runs urgent work first, and still gives the rest a turn', async () => {
  const handler = { ...outbox('work', []), concurrency: 1 };
  runner = startRunner({ handlers: [handler], observer });
  for (const key of 'abc') runner.wake('work', key);
  for (const key of '123456789') runner.wake('work', key, { isUrgent: true });
  await eventually(() => expect(handler.started.join('')).toBe('a1234567b89c'));
});

it('moves up work that has become urgent while it waited', async () => {
  const released = new AbortController();
  const work = () => released.signal.aborted || once(released.signal, 'abort');
  const handler = { ...outbox('work', ['a', 'b', 'c'], work), concurrency: 1 };
  const sweeps = [];
  const due = async () => {
    if (sweeps.push(1) === 2) setImmediate(() => released.abort());
    return (await handler.due()).map((found) => ({ ...found, isUrgent: sweeps.length > 1 && found.key === 'c' }));
  };
  runner = startRunner({ handlers: [{ ...handler, due }], observer });
  await eventually(() => expect(handler.started.slice(0, 2)).toEqual(['a', 'c']));
});

it('drains what is due, and what that makes due', async () => {
  const second = outbox('second', []);
  const first = outbox('first', ['a', 'b', 'c'], async (key) => void second.waiting.add(key));
  expect(await drain({ handlers: [second, first], observer, deadline: Date.now() + 30_000 })).toEqual({
    finished: true,
  });
  expect(second.started).toEqual(['a', 'b', 'c']);
});

it('drains a job that asks to run again in a moment, and owns up to one that fails', async () => {
  const handler = outbox('work', ['a']);
  const run = vi.fn(handler.run).mockImplementationOnce(async (key) => handler.waiting.delete(key) && Date.now() + 300);
  const options = { observer, deadline: Date.now() + 30_000 };
  expect(await drain({ ...options, handlers: [{ ...handler, run }] })).toEqual({ finished: true });
  expect(run).toHaveBeenCalledTimes(2);

  const failing = outbox('work', ['a'], vi.fn().mockRejectedValue(new Error('job')));
  expect(await drain({ ...options, handlers: [failing] })).toEqual({ finished: false });
});

it('stops draining at its deadline, and leaves the rest due', async () => {
  const handler = outbox('slow', ['a', 'b', 'c'], async (key, job) => job.signal.aborted || untilAborted(key, job));
  expect(await drain({ handlers: [handler], observer, deadline: Date.now() + 200 })).toEqual({ finished: false });
  expect(handler.waiting).toContain('c');
});
