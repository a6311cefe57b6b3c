import { factHistory, openStore, sourceHistory } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { expect, onTestFinished } from 'vitest';
import { Fleet } from '../fleet/index.ts';
import { runPodpath, startService } from '../support/service.ts';
import { Ledger } from './ledger.ts';

/** Kills `podpath serve` at the moment of an acknowledgement, starts it again, and audits its history. */
export async function killEmbedded(): Promise<void> {
  const service = await startService('embedded');
  onTestFinished(service.close);
  const ledger = new Ledger();
  let isDoomed = false;
  const fleet = new Fleet({
    urls: [service.url],
    call: service.call,
    onAcknowledged(acknowledged) {
      if (isDoomed) service.processes[0].signal('SIGKILL');
      ledger.changes.push(acknowledged);
    },
  });
  const cluster = await fleet.addCluster(5);
  await fleet.settle();

  // The first acknowledgement kills it, with the other reports under way.
  isDoomed = true;
  for (const { index } of cluster.model.machines) cluster.change(index);
  await Promise.all(cluster.nodes.map(({ reporter }) => reporter.reportNow()));
  expect(await service.processes[0].exited).toBeNull();
  isDoomed = false;

  await service.start();
  const second = await runPodpath(['serve'], { env: { ...service.env, PORT: '0' } });
  expect(second).toEqual({ code: 2, output: expect.stringContaining('another podpath process') });
  await fleet.settle();
  await service.stop('SIGKILL');

  const { db, close } = await openStore({ dataDir: service.env.PODPATH_DATA_DIR });
  onTestFinished(close);
  expect(await ledger.auditChanges(db)).toEqual([]);

  // The audit does see a loss.
  await db.delete(factHistory).where(eq(factHistory.fact, 'links'));
  await db.delete(sourceHistory).where(eq(sourceHistory.source, cluster.model.machine(0).name));
  expect((await ledger.auditChanges(db)).join()).toMatch(/in the history 0 times.*has lost its links/);
}
