import { deleteCluster, getCluster, pruneAlerts } from '@podpath/store';
import { sql } from 'drizzle-orm';
import { afterAll, expect, it } from 'vitest';
import { route } from '../notify/route.ts';
import { openTestService } from '../testing/index.ts';
import { retentionHandler } from './retention.ts';

const service = await openTestService();
const { db } = service.services;
afterAll(service.close);

const rowsIn = (table: string) => db.$count(sql.raw(table));

it('removes a short history before it answers, and the last events once they are routed', async () => {
  const prod = await service.newCluster();
  await prod.push('routes-lost', service.clock.now);
  expect((await prod.call('DELETE', '/v1/clusters/prod')).status).toBe(204);
  expect(await rowsIn('clusters')).toBe(0);

  await pruneAlerts(db, service.clock.now);
  expect(await rowsIn('incident_events')).toBe(2);
  await route(prod.ctx);
  await pruneAlerts(db, service.clock.now);
  expect(await rowsIn('incident_events')).toBe(0);
});

it('hides a deleted cluster and frees its name at once, and removes a long history in batches', async () => {
  const prod = await service.newCluster();
  await prod.push('routes-lost', service.clock.now);
  await deleteCluster(prod.ctx, await getCluster(prod.ctx, 'prod'));
  expect((await prod.call('GET', `/v1/clusters/${prod.id}/nodes`)).status).toBe(404);
  expect((await prod.call('GET', '/v1/incidents')).body.data).toEqual([]);
  expect((await prod.call('POST', '/v1/clusters', { name: 'prod' })).status).toBe(201);

  const housekeep = retentionHandler(service.services, 20);
  expect(await housekeep.due(10)).toMatchObject([{ key: prod.id }]);
  const before = await rowsIn('fact_history');
  await housekeep.run(prod.id, service.job);
  expect(await rowsIn('fact_history')).toBe(before - 20);
  await service.work(housekeep, prod.id);
  expect([await rowsIn('clusters'), await rowsIn('chunks')]).toEqual([1, 0]);
});
