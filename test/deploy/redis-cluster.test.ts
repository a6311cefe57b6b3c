import { execFileSync } from 'node:child_process';
import { connectCarrier } from '@podpath/queue';
import { expect, it, onTestFinished, vi } from 'vitest';
import { freePort, scratchFolder } from '../support/process.ts';
import { startRedis } from '../support/redis.ts';
import { describeWith, program } from '../support/requirements.ts';

describeWith({ programs: ['redis-server', 'redis-cli'] }, 'Redis in cluster mode, with one shard', () => {
  it('carries a wake-up to a worker', async () => {
    const cluster = ['--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`];
    const redis = await startRedis({ flags: [...cluster, '--dir', scratchFolder('redis')] });
    onTestFinished(redis.stop);
    const ask = (...words) => execFileSync(program('redis-cli'), ['-u', redis.url, ...words], { encoding: 'utf8' });
    ask('cluster', 'addslotsrange', '0', '16383');
    await expect.poll(() => ask('cluster', 'info'), { timeout: 30_000, interval: 250 }).toContain('cluster_state:ok');

    const [trouble, run] = [vi.fn(), vi.fn(async () => {})];
    const carrier = await connectCarrier(redis.url, { trouble });
    onTestFinished(carrier.close);
    await expect.poll(() => carrier.ready, { timeout: 30_000 }).toBe(true);
    carrier.consume('evaluate', { concurrency: 1, isUrgent: true }, run);
    carrier.wake('evaluate', 'a-cluster', { isUrgent: true });
    await expect.poll(() => [...run.mock.calls, ...trouble.mock.calls], { timeout: 30_000 }).not.toEqual([]);
    expect(trouble.mock.calls).toEqual([]);
    expect(run.mock.calls).toEqual([['a-cluster']]);

    const woken = vi.fn();
    carrier.listen('warm', woken);
    await expect.poll(() => ask('pubsub', 'channels'), { timeout: 30_000 }).toContain('warm');
    for (const workerId of ['cold', 'warm']) carrier.wake('evaluate', `for-${workerId}`, { workerId });
    await expect
      .poll(() => woken.mock.calls, { timeout: 30_000 })
      .toEqual([['evaluate', 'for-warm', { isUrgent: false }]]);
  });
});
