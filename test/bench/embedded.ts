import { setTimeout as sleep } from 'node:timers/promises';
import { Fleet } from '../fleet/index.ts';
import { type Service, startService } from '../support/service.ts';
import { type Benchmark, scaled } from './benchmark.ts';
import { peakMegabytes } from './support/usage.ts';

const PATIENCE_MS = 900_000;

/** The longest that `/healthz` takes while the work runs. */
async function longestSilence(service: Service, work: Promise<unknown>): Promise<number> {
  let isDone = false;
  let longest = 0;
  const ended = work.finally(() => {
    isDone = true;
  });
  ended.catch(() => {});
  while (!isDone) {
    const askedAt = performance.now();
    await service.call('GET', '/healthz').catch(() => {});
    longest = Math.max(longest, performance.now() - askedAt);
    await sleep(250);
  }
  await ended;
  return longest / 1000;
}

/** Every reporter tells of the new node within a second, and keeps its own time from there. */
async function reportJoin(fleet: Fleet): Promise<void> {
  for (const reporter of fleet.reporters) reporter.start(Math.random() * 1000);
  for (const deadline = Date.now() + PATIENCE_MS; fleet.unacknowledged > 0; await sleep(250)) {
    if (Date.now() > deadline) throw new Error('gave up waiting until the join is acknowledged');
  }
}

export const embedded: Benchmark = {
  name: 'embedded',
  title: '`podpath serve` on its embedded database: 320 nodes connect, and then one joins',
  async run(size) {
    const service = await startService('embedded', { env: { PODPATH_TOKEN_RATE: '1000000' } });
    const fleet = new Fleet({ urls: [service.url], call: service.call });
    const peak = (): number => peakMegabytes(service.processes[0]?.pid ?? 0);
    try {
      const atStart = peak();
      const cluster = await fleet.addCluster(scaled(320, size, 3));
      await fleet.settle(PATIENCE_MS);
      cluster.join();
      const startedAt = Date.now();
      const silence = await longestSilence(service, reportJoin(fleet));
      return [
        { measure: 'Peak memory of the first start', value: atStart, unit: 'MB' },
        { measure: 'Peak memory at the end', value: peak(), unit: 'MB' },
        { measure: 'Until the join is acknowledged', value: (Date.now() - startedAt) / 1000, unit: 's' },
        { measure: 'Slowest `/healthz` meanwhile', value: silence, unit: 's', target: { atMost: 3 } },
      ];
    } finally {
      await fleet.stop();
      await service.close();
    }
  },
};
